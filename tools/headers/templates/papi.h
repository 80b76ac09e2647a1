/* PAPI 7.2's interface, as Papirus implements it. `make headers` writes this file. */

#ifndef _PAPI
#define _PAPI

/* Tells these headers from PAPI's own. papirus.h has our extensions. */
#define PAPIRUS 1

#include <limits.h>
#include <signal.h>
#include <sys/types.h>

#include "papiStdEventDefs.h"

#define PAPI_VERSION_NUMBER(maj,min,rev,inc) (((maj) << 24) | ((min) << 16) | ((rev) << 8) | (inc))
#define PAPI_VERSION_MAJOR(version) (((version) >> 24) & 0xff)
#define PAPI_VERSION_MINOR(version) (((version) >> 16) & 0xff)
#define PAPI_VERSION_REVISION(version) (((version) >> 8) & 0xff)
#define PAPI_VERSION_INCREMENT(version) ((version) & 0xff)

/* Build systems read the next line with regular expressions. */
#define PAPI_VERSION  			PAPI_VERSION_NUMBER(7,2,0,0)
#define PAPI_VER_CURRENT (PAPI_VERSION & 0xffff0000)

#define IS_NATIVE(code) (((code) & PAPI_UE_MASK) == PAPI_NATIVE_MASK)
#define IS_PRESET(code) (((code) & PAPI_PRESET_MASK) && !((code) & PAPI_NATIVE_MASK))
#define IS_USER_DEFINED(code) (((code) & PAPI_PRESET_MASK) && ((code) & PAPI_NATIVE_MASK))

/* The traits in a cache's type. */
#define PAPI_MH_CACHE_TYPE(type) ((type) & 0xf)
#define PAPI_MH_CACHE_WRITE_POLICY(type) ((type) & 0xf0)
#define PAPI_MH_CACHE_REPLACEMENT_POLICY(type) ((type) & 0xf00)
#define PAPI_MH_CACHE_ALLOCATION_POLICY(type) ((type) & 0xf0000)

/* Older names that programs still use. */
#define long_long long long
#define u_long_long unsigned long long
#define PAPI_COMPONENT_INDEX(code) PAPI_get_event_component(code)
#define PAPI_descr_error(code) PAPI_strerror(code)

#ifdef __GNUC__
#pragma GCC visibility push(default)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wlong-long"
#endif

@DECLARATIONS@

#ifdef __GNUC__
#pragma GCC diagnostic pop
#pragma GCC visibility pop
#endif

#endif
