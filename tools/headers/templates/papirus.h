/* What Papirus adds to PAPI's interface. `make headers` writes this file. */

#ifndef PAPIRUS_H
#define PAPIRUS_H

#include <stddef.h>
#include <stdint.h>

#include "papi.h"

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wlong-long"
#endif

@DECLARATIONS@

#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif

#endif
