// As a library, its storage binds a task at the first access. In an executable it binds every task.
static _Thread_local int uses;

int use_storage(void);

int use_storage(void)
{
    return ++uses;
}
