#include "variation/messages.hpp"

namespace psgd {

Bundle& Bundle::add(const std::vector<MutableView>& arrays, const Region& region) {
  for (const MutableView array : arrays) {
    for (const Range& range : region) runs_.push_back(array[range]);
  }
  return *this;
}

Vector Bundle::pack() const {
  if (runs_.empty()) return {};
  std::size_t size = 0;
  for (const MutableView run : runs_) size += run.size;
  Vector packed = Vector::uninitialized(runs_.front().precision, size);
  for (std::size_t at = 0; const MutableView run : runs_) {
    copy(run, packed[{at, at + run.size}]);
    at += run.size;
  }
  return packed;
}

void Bundle::unpack(View packed) const {
  for (std::size_t at = 0; const MutableView run : runs_) {
    copy(packed[{at, at + run.size}], run);
    at += run.size;
  }
}

}  // namespace psgd
