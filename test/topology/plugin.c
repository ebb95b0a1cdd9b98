// Its constructor runs the host's function, with the loader's lock held.
void while_loading(void);

__attribute__((constructor)) static void enrol(void)
{
    while_loading();
}
