// Gives the program that links it thread-local storage whose uses libulmt cannot see.
__attribute__((used)) _Thread_local int api_per_thread;
