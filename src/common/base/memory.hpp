#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>

#include "base/memory_limit.hpp"

namespace psgd {

double peak_memory_bytes();
/// What is in use now, once all that is free has gone back to the system.
double present_memory_bytes();

/// For a large block that is read at random: small pages would make each read miss the TLB too.
void advise_huge_pages(void* block, std::size_t bytes);

struct FreeMemory {
  void operator()(void* block) const { std::free(block); }
};

/// An array of plain values whose length is unknown until a file ends. Unlike std::vector it grows
/// by remapping pages, so the peak is the final size and not twice that.
template <class T>
class GrowingArray {
 public:
  /// Room for `count` more values, not initialised.
  T* extend(std::size_t count) {
    if (size_ + count > capacity_) {
      capacity_ = std::max({size_ + count, 2 * capacity_, std::size_t{1024}});
      // Past this size the allocator maps pages, so stay clear of copies just below it.
      if (capacity_ * sizeof(T) > (1U << 20U))
        capacity_ = std::max(capacity_, (40U << 20U) / sizeof(T));
      void* moved = std::realloc(values_.get(), capacity_ * sizeof(T));
      if (moved == nullptr) throw std::bad_alloc();
      static_cast<void>(values_.release());
      values_.reset(static_cast<T*>(moved));
      advise_huge_pages(moved, capacity_ * sizeof(T));
    }
    size_ += count;
    return data() + size_ - count;
  }
  void push_back(T value) { *extend(1) = value; }
  void shrink_to(std::size_t size) { size_ = size; }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] T* data() { return values_.get(); }
  [[nodiscard]] const T* data() const { return values_.get(); }
  [[nodiscard]] std::span<T> span() { return {data(), size_}; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

 private:
  std::unique_ptr<T, FreeMemory> values_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace psgd
