#include "projection/columns.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"
#include "numerics/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "projection/columns.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "numerics/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace psgd::HWY_NAMESPACE {

/// Passes between a row of each slice and the row of columns, in blocks of 4 × 4 where they fit.
/// `whole(rows, pixels)` gets such a block, and `single(value, pixel)` one of the rest.
template <class Real, class Slices, class Whole, class Single>
HWY_INLINE void for_each_block(Columns& columns, Slices slices, std::size_t row, const Whole& whole,
                               const Single& single) {
  const std::size_t size = columns.size;
  const std::size_t depth = columns.depth;
  for (std::size_t first = 0; first < slices.size(); first += 4) {
    const std::size_t count = std::min<std::size_t>(4, slices.size() - first);
    std::array<decltype(slices[0].template as<Real>().data()), 4> rows{};
    for (std::size_t k = 0; k < count; ++k)
      rows[k] = slices[first + k].template as<Real>().data() + row * size;
    Real* pixels = columns.pixel<Real>(row, 0) + columns.lead + first;
    std::size_t column = 0;
    for (; count == 4 && column + 4 <= size; column += 4, pixels += 4 * depth) {
      whole(std::array{rows[0] + column, rows[1] + column, rows[2] + column, rows[3] + column},
            four_rows(pixels, depth));
    }
    for (; column < size; ++column, pixels += depth) {
      for (std::size_t k = 0; k < count; ++k) single(rows[k][column], pixels[k]);
    }
  }
}

void run_load(Columns& columns, std::span<const View> slices) {
  with_real(columns.storage.precision(), [&]<class Real>(Real /*zero*/) HWY_ATTR {
    for (std::size_t row = 0; row < columns.size; ++row) {
      if (slices.size() < columns.depth)
        std::fill_n(columns.pixel<Real>(row, 0), columns.size * columns.depth, 0);
      for_each_block<Real>(
          columns, slices, row,
          [](auto rows, auto pixels) HWY_ATTR { Block<Real>(rows).store_transposed(pixels); },
          [](Real value, Real& pixel) { pixel = value; });
    }
  });
}

void run_store(Columns& columns, std::span<const MutableView> slices, bool adds) {
  with_real(columns.storage.precision(), [&]<class Real>(Real /*zero*/) HWY_ATTR {
    for (std::size_t row = 0; row < columns.size; ++row) {
      for_each_block<Real>(
          columns, slices, row,
          [adds](auto rows, auto pixels)
              HWY_ATTR { Block<Real>(pixels).store_transposed(rows, adds); },
          [adds](Real& value, Real pixel) { value = adds ? value + pixel : pixel; });
    }
  });
}

}  // namespace psgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace psgd {

HWY_EXPORT(run_load);
HWY_EXPORT(run_store);

Columns::Columns(Precision precision, std::size_t side, std::size_t own_depth, std::size_t own_lead)
    : size(side),
      depth(own_depth),
      lead(own_lead),
      // The kernels count pixels in 32 bits.
      storage(precision, checked_cast<std::int32_t>((side + 3) * (side + 3)) * depth) {
  // A ray through the columns is on another small page at every step.
  void* start = storage.view().bytes;
  std::size_t bytes = storage.view().byte_count();
  if (std::align(getpagesize(), 1, start, bytes) != nullptr) madvise(start, bytes, MADV_HUGEPAGE);
}

void Columns::load(std::span<const View> slices) {
  HWY_DYNAMIC_DISPATCH(run_load)(*this, slices);
  clear_border();
}

void Columns::store(std::span<const MutableView> slices) {
  HWY_DYNAMIC_DISPATCH(run_store)(*this, slices, false);
}

void Columns::add_to(std::span<const MutableView> slices) {
  HWY_DYNAMIC_DISPATCH(run_store)(*this, slices, true);
}

void Columns::clear_border() {
  fill(storage[{0, stride() + depth}], 0);
  for (std::size_t row = 2; row <= size + 1; ++row)
    fill(storage[{row * stride() - 2 * depth, row * stride() + depth}], 0);
  fill(storage[{(size + 1) * stride(), storage.size()}], 0);
}

double Columns::tidy(std::size_t slices, Bounds bounds) {
  double clipped = 0;
  for (std::size_t row = 1; row <= size; ++row) {
    for (std::size_t at = row * stride() + depth; at <= row * stride() + size * depth;
         at += depth) {
      const MutableView own = storage[{at + lead, at + lead + slices}];
      if (bounds.any()) clipped += add_scaled_clipped(0, own, own, bounds);
      fill(storage[{at, at + lead}], 0);
      fill(storage[{at + lead + slices, at + depth}], 0);
    }
  }
  clear_border();
  return clipped;
}

}  // namespace psgd
#endif
