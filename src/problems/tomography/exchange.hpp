#pragma once

#include "arrays/array_source.hpp"
#include "tomography/options.hpp"

namespace psgd {

/// Where the parts of a scan lie in a Data Exchange file.
struct Exchange {
  /// Nothing if `data` names no such file.
  static std::optional<Exchange> find(const Source& data);

  Source data;
  std::optional<Source> angles;
  FieldOption dark;
  FieldOption flat;
};

/// Projections or other frames, as view × slice × detector whatever their `axes` attribute says.
std::unique_ptr<ArraySource> open_frames(const Source& source);

}  // namespace psgd
