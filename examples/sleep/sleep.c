/* A well-conditioned, consistent sparse system whose equations sleep, so that scaling can be
 * measured with many more ranks than cores. Its solution is all ones.
 *
 * Options: equations, unknowns, seconds (of one evaluation), and slow_shard with slowdown. */
#include <psgd/plugin.h>
#include <stdlib.h>
#include <time.h>

enum { ENTRIES = 8 };

typedef struct {
  int64_t unknowns;
  struct timespec pause;
} model_t;

/* Entry k of row i, from a hash: its column, and a value of +1 or -1. */
static double entry(const model_t* model, int64_t i, int k, int64_t* column) {
  uint64_t bits = (uint64_t)(i * ENTRIES + k + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ bits >> 29U) * 0xD6E8FEB86659FD93U;
  bits = (bits ^ bits >> 32U) * 0xD6E8FEB86659FD93U;
  *column = (int64_t)(bits >> 33U) % model->unknowns;
  return (bits >> 32U & 1U) != 0 ? 1 : -1;
}

int psgd_version(void) { return PSGD_INTERFACE_VERSION; }

int psgd_open(const psgd_setup* setup, psgd_sizes* sizes, void** model) {
  model_t* own = malloc(sizeof *own);
  if (own == NULL) return PSGD_FAILED;
  double seconds = psgd_number(setup, "seconds", 0.005);
  if ((double)setup->shard == psgd_number(setup, "slow_shard", -1))
    seconds *= psgd_number(setup, "slowdown", 10);
  own->pause.tv_sec = (time_t)seconds;
  own->pause.tv_nsec = (long)(1e9 * (seconds - (double)own->pause.tv_sec));
  own->unknowns = sizes->unknowns = (int64_t)psgd_number(setup, "unknowns", 1000);
  sizes->equations = (int64_t)psgd_number(setup, "equations", 4000);
  *model = own;
  return PSGD_OK;
}

int psgd_data(void* model, int64_t i, double* y) {
  int64_t column = 0;
  *y = 0;
  for (int k = 0; k < ENTRIES; ++k) *y += entry(model, i, k, &column);
  return PSGD_OK;
}

int psgd_forward(void* model, int64_t i, const double* x, double* out) {
  const model_t* own = model;
  if (own->pause.tv_sec > 0 || own->pause.tv_nsec > 0) nanosleep(&own->pause, NULL);
  *out = 0;
  for (int k = 0; k < ENTRIES; ++k) {
    int64_t column = 0;
    const double value = entry(own, i, k, &column);
    *out += value * x[column];
  }
  return PSGD_OK;
}

int psgd_add_adjoint(void* model, int64_t i, const double* x, const double* w, double* out) {
  (void)x;
  for (int k = 0; k < ENTRIES; ++k) {
    int64_t column = 0;
    const double value = entry(model, i, k, &column);
    out[column] += value * *w;
  }
  return PSGD_OK;
}

void psgd_close(void* model) { free(model); }
