/*
 * What the models share. Each names the functions that it follows, and must change with them.
 *
 * Memory is sequentially consistent here, as are the accesses on which the protocols rest. A fault that swaps a store
 * and the load after it shows what a weaker ordering would allow on x86.
 *
 * `fault` is 0 for the code as it is, or one of the model's FAULT_ numbers, from the environment.
 */
byte fault;

inline choose_fault()
{
    c_code { now.fault = atoi(getenv("FAULT")); }
}

inline take(lock)
{
    atomic { !lock -> lock = true }
}
