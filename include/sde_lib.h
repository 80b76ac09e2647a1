/* Software-defined events: counters that a library publishes for PAPI's callers to read.
 * Link with -lsde. A reader names an event "sde:::LIBRARY::EVENT". See docs/components.md.
 *
 * Any thread may make these calls. Each returns SDE_OK or a negative code, unless it says
 * otherwise. A call with a null handle does nothing and succeeds. */
#ifndef PAPI_SDE_LIB_H
#define PAPI_SDE_LIB_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define PAPI_SDE_VERSION_NUMBER(major, minor) (((major) << 16) | (minor))
#define PAPI_SDE_VERSION PAPI_SDE_VERSION_NUMBER(1, 0)

/* A mode is one of the first two, or-ed with one of the last two. */
#define PAPI_SDE_RO 0x00      /* PAPI_write refuses to change it */
#define PAPI_SDE_RW 0x01      /* readers may change it with PAPI_write */
#define PAPI_SDE_DELTA 0x00   /* a read gives the change since the start or the last reset */
#define PAPI_SDE_INSTANT 0x10 /* a read gives the value itself */

/* Types. Readers get an int as a long long, and a float or a double as the bits of a double. */
#define PAPI_SDE_long_long 0x0
#define PAPI_SDE_int 0x1
#define PAPI_SDE_double 0x2
#define PAPI_SDE_float 0x3

/* How a group's value is made from its members'. */
#define PAPI_SDE_SUM 0x0
#define PAPI_SDE_MAX 0x1
#define PAPI_SDE_MIN 0x2

/* Return codes, with the numbers of their namesakes in papi.h. */
#define SDE_OK 0
#define SDE_EINVAL -1
#define SDE_ENOMEM -2
#define SDE_ECMP -4
#define SDE_ENOEVNT -7
#define SDE_EMISC -14

/* Other names of the calls below, and of the members of papi_sde_fptr_struct_t. */
#define papi_sde_register_fp_counter papi_sde_register_counter_cb
#define papi_sde_destroy_counter papi_sde_unregister_counter
#define papi_sde_destroy_counting_set papi_sde_unregister_counter
#define register_fp_counter register_counter_cb
#define destroy_counter unregister_counter
#define destroy_counting_set unregister_counter

/* For readers: what the long long that PAPI_read wrote really holds. */
#define GET_FLOAT_SDE(value) (*(float *)&(value))
#define GET_DOUBLE_SDE(value) (*(double *)&(value))
#define GET_SDE_RECORDER_ADDRESS(value, type) ((type *)(value))

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* A library, as papi_sde_init gives it. */
typedef void *papi_handle_t;
/* Computes an event's value. One of another type than long long returns that type's bits. */
typedef long long int (*papi_sde_fptr_t)(void *);
typedef int (*papi_sde_cmpr_fptr_t)(void *);

/* Reading a counting set gives the first of these. The reader frees each one, and its ptr. */
typedef struct cset_list_object_s cset_list_object_t;
struct cset_list_object_s {
    uint32_t count;
    uint32_t type_id;
    size_t type_size;
    void *ptr;
    cset_list_object_t *next;
};

/* Gives the handle for the library of this name; the same one each time. */
papi_handle_t papi_sde_init(const char *library_name);
/* Unregisters all the library's events. */
int papi_sde_shutdown(papi_handle_t library);
/* Makes the calls for a library, or with NULL for all, do nothing until it is enabled again. */
int papi_sde_disable(papi_handle_t library);
int papi_sde_enable(papi_handle_t library);

/* Publishes a variable, which must last until it is unregistered. A name that is published already
 * keeps what it has, here and below. */
int papi_sde_register_counter(papi_handle_t library, const char *name, int mode, int type, void *variable);
/* Publishes what callback(argument) returns at each read. No two callbacks run at the same time. */
int papi_sde_register_counter_cb(papi_handle_t library, const char *name, int mode, int type,
                                 papi_sde_fptr_t callback, void *argument);
/* Withdraws an event of any kind. Once this returns, no reader is using its variable or callback. */
int papi_sde_unregister_counter(papi_handle_t library, const char *name);
int papi_sde_describe_counter(papi_handle_t library, const char *name, const char *description);
/* Puts a counter or a group in a group, which is published when it gets its first member. */
int papi_sde_add_counter_to_group(papi_handle_t library, const char *name, const char *group, uint32_t how);
/* The handle of a created counter, a recorder or a counting set; NULL if there is none. */
void *papi_sde_get_counter_handle(papi_handle_t library, const char *name);

/* Publishes a long long that libsde keeps. Its increments are atomic, and its overflows exact. */
int papi_sde_create_counter(papi_handle_t library, const char *name, int mode, void **counter);
int papi_sde_inc_counter(void *counter, long long int increment);
int papi_sde_reset_counter(void *counter);

/* Publishes a series of values of one size, and their number as NAME:CNT. With a comparison as for
 * qsort, it also publishes NAME:MIN, :Q1, :MED, :Q3 and :MAX. Reading any of these but :CNT gives
 * the address of a copy, which the reader frees. */
int papi_sde_create_recorder(papi_handle_t library, const char *name, size_t size,
                             int (*compare)(const void *, const void *), void **recorder);
int papi_sde_record(void *recorder, size_t size, const void *value);
int papi_sde_reset_recorder(void *recorder);
int papi_sde_compare_long_long(const void *a, const void *b);
int papi_sde_compare_int(const void *a, const void *b);
int papi_sde_compare_double(const void *a, const void *b);
int papi_sde_compare_float(const void *a, const void *b);

/* Publishes a set that counts how often each element is in it. Two elements are the same if their
 * type_id and their first key_size bytes are. A reader's start or reset empties it. */
int papi_sde_create_counting_set(papi_handle_t library, const char *name, void **set);
int papi_sde_counting_set_insert(void *set, size_t size, size_t key_size, const void *element, uint32_t type_id);
int papi_sde_counting_set_remove(void *set, size_t key_size, const void *element, uint32_t type_id);

/* The calls above, as papi_sde_hook_list_events gets them. */
typedef struct papi_sde_fptr_struct_s {
    papi_handle_t (*init)(const char *);
    int (*shutdown)(papi_handle_t);
    int (*register_counter)(papi_handle_t, const char *, int, int, void *);
    int (*register_counter_cb)(papi_handle_t, const char *, int, int, papi_sde_fptr_t, void *);
    int (*unregister_counter)(papi_handle_t, const char *);
    int (*describe_counter)(papi_handle_t, const char *, const char *);
    int (*add_counter_to_group)(papi_handle_t, const char *, const char *, uint32_t);
    int (*create_counter)(papi_handle_t, const char *, int, void **);
    int (*inc_counter)(void *, long long int);
    int (*create_recorder)(papi_handle_t, const char *, size_t, int (*)(const void *, const void *), void **);
    int (*create_counting_set)(papi_handle_t, const char *, void **);
    int (*counting_set_insert)(void *, size_t, size_t, const void *, uint32_t);
    int (*counting_set_remove)(void *, size_t, const void *, uint32_t);
    int (*record)(void *, size_t, const void *);
    int (*reset_recorder)(void *);
    int (*reset_counter)(void *);
    void *(*get_counter_handle)(papi_handle_t, const char *);
} papi_sde_fptr_struct_t;

/* A library may define this, to publish and describe its events for `papi_native_avail -sde`. */
papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t *calls);

#define POPULATE_SDE_FPTR_STRUCT(calls) \
    do { \
        const papi_sde_fptr_struct_t papi_sde_all_calls_ = { \
            papi_sde_init, papi_sde_shutdown, papi_sde_register_counter, papi_sde_register_counter_cb, \
            papi_sde_unregister_counter, papi_sde_describe_counter, papi_sde_add_counter_to_group, \
            papi_sde_create_counter, papi_sde_inc_counter, papi_sde_create_recorder, \
            papi_sde_create_counting_set, papi_sde_counting_set_insert, papi_sde_counting_set_remove, \
            papi_sde_record, papi_sde_reset_recorder, papi_sde_reset_counter, papi_sde_get_counter_handle}; \
        (calls) = papi_sde_all_calls_; \
    } while (0)

/* papi_sde_init sets these from PAPI_VERBOSE and PAPI_DEBUG. */
extern int _sde_be_verbose;
extern int _sde_debug;

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

/* Prints as printf does, to stderr, under PAPI_DEBUG=SUBSTRATE. */
#define SDEDBG(...) \
    { \
        if (_sde_debug) fprintf(stderr, __VA_ARGS__); \
    }

/* Prints a line as printf does, to stderr, under PAPI_VERBOSE. */
static __inline__ void SDE_ERROR(const char *format, ...) {
    va_list values;
    if (!_sde_be_verbose) return;
    fputs("libsde: ", stderr);
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
}

#endif
