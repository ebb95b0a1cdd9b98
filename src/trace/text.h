// Text that comes from a program: names of symbols and files.
#pragma once

// Replaces by '?' each control character, and each byte that is not part of a UTF-8 character that XML allows.
// Returns `text`.
char *text_clean(char *text);
