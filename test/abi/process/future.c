/* Stands for an entry point of a libgomp yet to come. */
int GOMP_future(void)
{
    return 99;
}
