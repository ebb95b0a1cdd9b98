#ifndef JOB_H
#define JOB_H

/* Neither returns on stock libgomp. Both return how many of their spinning tasks finished. */
int preempt_spinners(int threads);
int outlast_creator(int tasks);

#endif
