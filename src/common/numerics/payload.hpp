#pragma once

#include <memory>

#include "numerics/region.hpp"

namespace psgd {

/// Numbers that no longer change, so that messages and threads share them without a copy.
struct Payload {
  std::shared_ptr<const Vector> owner;
  View values;

  Payload() = default;
  explicit Payload(Vector own)
      : owner(std::make_shared<const Vector>(std::move(own))), values(*owner) {}

  /// The packed values of `region`; a single range shares its memory with this payload.
  [[nodiscard]] Payload part(const Region& region) const {
    if (region.size() != 1) return Payload(pack(values, region));
    Payload shared = *this;
    shared.values = values[region.front()];
    return shared;
  }
};

}  // namespace psgd
