/* Stands in for each standard header that the peers include, since the cross compilers bring no C library. */
#pragma once
#include <stddef.h>

#define memcpy __builtin_memcpy
#define memset __builtin_memset
#define fabsf __builtin_fabsf
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

/* Named by code that these networks never run. They cost the peers no flash. */
#define expf(x) (__builtin_trap(), 0.0f)
#define logf expf
#define tanhf expf
#define sqrtf expf
#define fprintf(...) 0
#define printf(...) 0
