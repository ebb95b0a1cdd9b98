// Reads and writes, for a task that may give way. Each returns what the blocking call would have, and sets errno alike.
#pragma once

#include <sys/socket.h>

enum direction { INWARD, OUTWARD };

// As recvmsg or sendmsg.
ssize_t transfer_message(enum direction direction, int file, struct msghdr *message, int flags);
// As readv or writev.
ssize_t transfer_parts(enum direction direction, int file, const struct iovec *parts, int count);
