// A library, built with and without thread-local storage.
#ifdef HAS_TLS
static _Thread_local int kept;

void plugin_keep(int value)
{
    kept = value;
}

int plugin_kept(void)
{
    return kept;
}
#endif

void plugin_call_back(void (*function)(int), int argument)
{
    function(argument);
    __asm__ volatile(""); // keeps this frame on the stack
}
