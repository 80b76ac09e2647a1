/* The codes of the presets; papi_avail says what each counts. `make headers` writes this file. */

#ifndef _PAPISTDEVENTDEFS
#define _PAPISTDEVENTDEFS

@DECLARATIONS@
@PRESETS@

#endif
