#pragma once

#include "arrays/array_source.hpp"
#include "tomography/options.hpp"

namespace psgd {

/// Where the parts of a scan lie, as far as its file says.
struct Layout {
  Source data;
  std::optional<Source> angles;
  FieldOption dark;
  FieldOption flat;
  bool is_exchange = false;
  bool is_nxtomo = false;
};

/// Nothing if `data` names no Data Exchange file.
std::optional<Layout> exchange_layout(const Source& data);
/// The names in an array's attribute `axes` as roles, if it is one of Data Exchange.
std::optional<Axes> stated_axes(const ArraySource& array, const Source& source);

/// Finds the frames in a NeXus file or entry. For any other source, they are `data` itself.
Layout nexus_layout(const Source& data);

/// What each frame of a NeXus file is.
struct ImageKeys {
  enum Key : std::int8_t { view, flat, dark, invalid };

  /// The job's, or else those of the file that belong to its `frames`. Nothing if there are none.
  static std::optional<ImageKeys> find(const TomographyOptions& options, const Layout& layout,
                                       std::size_t frames);

  std::vector<Source> sources;
  std::vector<Key> keys;

  [[nodiscard]] std::vector<std::size_t> frames_with(Key key) const;
};

/// The list in the file of `data` that has an angle for each of its frames, or for each view.
std::optional<Source> nexus_angles(const Source& data, std::size_t frames, std::size_t views,
                                   bool has_keys);

}  // namespace psgd
