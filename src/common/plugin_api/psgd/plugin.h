/* The C interface between psgd_mpi and a user's equations F_i(x) = y_i.
 *
 * A plugin is a shared library that defines the four required functions below and any of the
 * others. Indices count from 0. C++ models use psgd/plugin.hpp, which defines them all.
 */
#ifndef PSGD_PLUGIN_H
#define PSGD_PLUGIN_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PSGD_EXPORT __attribute__((visibility("default")))

/* Version 2 added psgd_bounds and psgd_is_read. A plugin of version 1 loads as it is. */
enum { PSGD_INTERFACE_VERSION = 2, PSGD_MESSAGE_SIZE = 1024 };

/* What a function returns. */
enum {
  PSGD_OK = 0,
  PSGD_CANNOT_EVALUATE = 1, /* not at this x; the step is shortened, or skipped and counted */
  PSGD_FAILED = 2           /* the run ends; say why in the setup's message */
};

/* One key of [problem.options]. */
typedef struct psgd_option {
  const char* name;
  const char* text;      /* the value as text */
  const char* path;      /* the same as a path, from the job's folder */
  const double* numbers; /* a number, a list of numbers, or true and false as 1 and 0 */
  int64_t count;
} psgd_option;

/* Valid until psgd_close. */
typedef struct psgd_setup {
  /* This rank is asked only for equations i with i % shards == shard. On the server, which is
   * asked for none, shard equals shards. */
  int64_t shard;
  int64_t shards;
  const psgd_option* options;
  int64_t option_count;
  char* message; /* PSGD_MESSAGE_SIZE bytes, for the reason of a PSGD_FAILED */
} psgd_setup;

/* Filled in by psgd_open, the same on every rank. The first two are required. */
typedef struct psgd_sizes {
  int64_t equations;
  int64_t unknowns;
  int64_t values;     /* of one equation; 1 unless set */
  int64_t shape[3];   /* of x as an image or a stack; unused axes stay 0 */
  int64_t no_adjoint; /* not 0: use finite differences even if psgd_add_adjoint exists */
  double eta;         /* the tangential cone constant; 0 unless set */
  double lower;       /* bounds on every unknown; none unless set */
  double upper;
} psgd_sizes;

/* Required. */
PSGD_EXPORT int psgd_version(void); /* returns PSGD_INTERFACE_VERSION */
PSGD_EXPORT int psgd_open(const psgd_setup* setup, psgd_sizes* sizes, void** model);
PSGD_EXPORT int psgd_data(void* model, int64_t i, double* y);
PSGD_EXPORT int psgd_forward(void* model, int64_t i, const double* x, double* out);

/* out += F_i'(x)* w. Without it, finite differences serve for up to 1000 unknowns an equation. */
PSGD_EXPORT int psgd_add_adjoint(void* model, int64_t i, const double* x, const double* w,
                                 double* out);
/* The number of values in equation i, if equations differ in it. */
PSGD_EXPORT int psgd_values(void* model, int64_t i, int64_t* count);
/* The norm of the noise in y_i; leave it negative if unknown. */
PSGD_EXPORT int psgd_delta(void* model, int64_t i, double* delta);
/* The first iterate; x holds zeros. */
PSGD_EXPORT int psgd_start(void* model, double* x);
/* A bound for each unknown; the arrays hold those of psgd_sizes. */
PSGD_EXPORT int psgd_bounds(void* model, double* lower, double* upper);
/* Whether the model has looked at options[k]. One that no rank has is reported to the user. */
PSGD_EXPORT int psgd_is_read(void* model, int64_t k);
/* The parts of x that equation i depends on, as *count pairs (begin, end), valid until the next
 * call. Only those parts of x are then up to date in a call. Leave *count 0 for all of x. */
PSGD_EXPORT int psgd_touched(void* model, int64_t i, const int64_t** ranges, int64_t* count);
PSGD_EXPORT void psgd_close(void* model);

/* The option with this name, or a null pointer. */
static inline const psgd_option* psgd_find(const psgd_setup* setup, const char* name) {
  for (int64_t k = 0; k < setup->option_count; ++k) {
    if (strcmp(setup->options[k].name, name) == 0) return &setup->options[k];
  }
  return NULL;
}

/* For psgd_open. An option that is not one number leaves a message, and the job is then refused. */
static inline double psgd_number(const psgd_setup* setup, const char* name, double fallback) {
  const psgd_option* option = psgd_find(setup, name);
  if (option != NULL && option->count == 1) return option->numbers[0];
  if (option != NULL) {
    (void)snprintf(setup->message, PSGD_MESSAGE_SIZE, "problem.options.%s must be one number",
                   name);
  }
  return fallback;
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
