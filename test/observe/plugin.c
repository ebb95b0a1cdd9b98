static _Atomic int done;

void plugin_tasks(int count)
{
    for (int i = 0; i < count; i++) {
#pragma omp task
        done++;
    }
}
