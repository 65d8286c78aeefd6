// Opening a scan; scan_values.cpp reads it.
#include "tomography/scan.hpp"

#include <algorithm>

#include "arrays/rearranged.hpp"
#include "base/text.hpp"

namespace psgd {
namespace {

/// As view × slice × detector, as far as it has those.
std::unique_ptr<ArraySource> in_order(std::unique_ptr<ArraySource> array, const Axes& axes) {
  std::vector<AxisFrom> order(axes.size());
  for (std::size_t k = 0; k < order.size(); ++k) order[k].axis = k;
  std::ranges::sort(order, {}, [&](const AxisFrom& from) { return axes[from.axis]; });
  return rearranged(std::move(array), order);
}

Range part_within(const TomographyOptions& options, const std::string& key, PartOption part,
                  std::size_t size, std::string_view noun) {
  const Range range{part.first, part.end.value_or(size)};
  if (range.begin < range.end && range.end <= size) return range;
  throw options.error_at(
      key, fmt::format("the data has {0} {1}, so this must be a part of {{ from = 0, to = {0} }}",
                       size, noun));
}

}  // namespace

Scan::Scan(const TomographyOptions& options) : bin(options.bin) {
  const auto exchange = exchange_layout(*options.data);
  layout = exchange ? *exchange : nexus_layout(*options.data);
  open_data(options);
  choose_part(options);
  if (options.angles.is_given) {
    layout.angles.reset();
  } else if (!layout.angles) {
    layout.angles = nexus_angles(layout.data, frames_->shape[0], views, keys.has_value());
  }
  open_fields(options);
}

void Scan::open_data(const TomographyOptions& options) {
  auto array = open_array(layout.data);
  const Shape stored = array->shape;
  if (stored.size() < 2 || stored.size() > 3 || element_count(stored) == 0) {
    throw input_error(
        "{}: has the shape {}, but a scan is view x detector, or view x slice x detector",
        array->label, format_shape(stored));
  }
  is_stack = stored.size() == 3;
  axes_ = !options.axes.empty()
              ? options.axes
              : stated_axes(*array, layout.data)
                    .value_or(is_stack ? Axes{Axis::view, Axis::slice, Axis::detector}
                                       : Axes{Axis::view, Axis::detector});
  if (axes_.size() != stored.size())
    throw options.error_at("problem.axes",
                           fmt::format("{} has the shape {}, so give {} names", array->label,
                                       format_shape(stored), stored.size()));
  frames_ = data_ = in_order(std::move(array), axes_);
  if (is_stack && data_->shape[2] == 3 && data_->shape[1] > 3) {
    throw input_error(
        "{}: has the shape {}, like a colour image; save the sinogram as a grey one, or name its "
        "axes with problem.axes",
        data_->label, format_shape(stored));
  }
  keys = ImageKeys::find(options, layout, frames_->shape[0]);
  if (keys) data_ = picked(frames_, keys->frames_with(ImageKeys::view));
}

void Scan::choose_part(const TomographyOptions& options) {
  views = data_->shape[0];
  all_rows_ = is_stack ? data_->shape[1] : 1;
  rows = part_within(options, "problem.slices", options.slices, all_rows_, "slices");
  columns =
      part_within(options, "problem.detector", options.detector, data_->shape.back(), "detectors");
  if (bin > columns.size())
    throw options.error_at("problem.bin",
                           fmt::format("there are only {} detectors; give less", columns.size()));
  slices = rows.size() / rows_in_slice();
  rows.end = rows.begin + slices * rows_in_slice();
  numbers.resize(slices);
  std::iota(numbers.begin(), numbers.end(), 0);
  detectors = columns.size() / bin;
  columns.end = columns.begin + detectors * bin;
}

void Scan::open_fields(const TomographyOptions& options) {
  const auto has_keyed = [&](ImageKeys::Key key) {
    return keys && !keys->frames_with(key).empty();
  };
  const bool has_flat =
      options.flat.is_given() || layout.flat.is_given() || has_keyed(ImageKeys::flat);
  // The standard's data is raw, but programs also store their corrected views in it.
  const bool seems_raw =
      options.dark.is_given() || has_keyed(ImageKeys::dark) ||
      (layout.is_nxtomo && !has_flat && looks_like_transmission(filled(plane(1))));
  is_unlabelled = !has_flat && !seems_raw && !options.are_values_named;
  values = options.values_or(has_flat || seems_raw ? ScanValues::counts : ScanValues::attenuation);
  takes_logarithm = values != ScanValues::attenuation;
  flats_ = {{.level = 1}};
  if (values != ScanValues::counts) {
    if (options.flat.is_given() || options.dark.is_given())
      throw options.error_at("problem.values",
                             "dark and flat frames belong to \"counts\"; remove them, or this key");
    return;
  }
  lacks_flat = !has_flat;
  dark_ = !options.dark.is_given() && has_keyed(ImageKeys::dark)
              ? Field{picked(frames_, keys->frames_with(ImageKeys::dark))}
              : open_field(options.dark.is_given() ? options.dark : layout.dark);
  if (!options.flat.is_given() && has_keyed(ImageKeys::flat)) {
    flats_ = keyed_flats();
  } else if (has_flat) {
    flats_ = {open_field(options.flat.is_given() ? options.flat : layout.flat)};
  }
}

std::vector<Field> Scan::keyed_flats() const {
  std::map<std::size_t, std::vector<std::size_t>> by_place;
  for (std::size_t frame = 0, place = 0; frame < keys->keys.size(); ++frame) {
    if (keys->keys[frame] == ImageKeys::view) ++place;
    if (keys->keys[frame] == ImageKeys::flat) by_place[place].push_back(frame);
  }
  std::vector<Field> flats;
  for (auto& [place, frames] : by_place)
    flats.push_back({picked(frames_, std::move(frames)), 0, static_cast<double>(place)});
  return flats;
}

// Its axes are in the data's order, or else in the usual one.
Field Scan::open_field(const FieldOption& given) const {
  if (!given.frames) return {nullptr, given.level.value_or(0)};
  const auto fits = [&](const Shape& shape) {
    if (shape.empty() || shape.size() > 3 || element_count(shape) == 0 ||
        shape.back() != data_->shape.back())
      return false;
    return shape.size() == 1 || shape[shape.size() - 2] == all_rows_ ||
           (all_rows_ == 1 && shape.size() == 2);
  };
  auto stored = open_array(*given.frames);
  const Shape shape = stored->shape;
  Axes axes = stated_axes(*stored, *given.frames).value_or(axes_);
  if (axes.size() > shape.size()) std::erase(axes, all_rows_ > 1 ? Axis::view : Axis::slice);
  if (axes.size() == shape.size()) stored = in_order(std::move(stored), axes);
  if (fits(stored->shape)) return {std::move(stored)};
  if (fits(shape)) return {open_array(*given.frames)};
  throw input_error("{}: has the shape {}, but must be one or more frames of {}", stored->label,
                    format_shape(shape),
                    format_shape({data_->shape.begin() + 1, data_->shape.end()}));
}

Box Scan::box_of(Range own_rows) const {
  return is_stack ? Box{{0, views}, own_rows, columns} : Box{{0, views}, columns};
}

std::vector<InputPart> Scan::parts_of(const std::string& key) const {
  const bool has_more = layout.is_exchange || keys || layout.angles;
  // A whole file needs no decoding.
  if (!has_more && !layout.is_nxtomo && box_of(rows) == whole_box(data_->shape)) return {};
  std::vector<InputPart> parts;
  const auto add = [&](const Field& field) {
    parts.push_back({field.frames, field.box_of(rows, columns, all_rows_), field.level});
  };
  const auto add_list = [&](const Source& source) {
    const std::shared_ptr<ArraySource> list = open_array(source);
    parts.push_back({list, whole_box(list->shape)});
  };
  const bool is_data = key == "problem.data";
  if (is_data) parts.push_back({data_, box_of(rows)});
  if (key == "problem.dark" || (is_data && has_more)) add(dark_);
  if (key == "problem.flat" || (is_data && has_more)) std::ranges::for_each(flats_, add);
  if (is_data && layout.angles) add_list(*layout.angles);
  if (is_data && keys) std::ranges::for_each(keys->sources, add_list);
  return parts;
}

Sinogram Scan::plane(std::size_t fixed_axis) const {
  Box box = whole_box(data_->shape);
  Shape shape = data_->shape;
  if (is_stack) {
    box[fixed_axis] = {shape[fixed_axis] / 2, shape[fixed_axis] / 2 + 1};
    shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(fixed_axis));
  }
  Sinogram found(shape[0], shape[1]);
  data_->fill_box(box, view_of(found.values));
  for (double& value : found.values) value = std::isfinite(value) ? value : NAN;
  return found;
}

std::vector<Scan::Plane> Scan::other_planes() const {
  std::vector<Plane> planes;
  if (keys || dark_.frames || flats_.front().frames) return planes;
  using enum Axis;
  // The role that the present view, slice and detector would have.
  for (const Axes& roles :
       {Axes{detector, slice, view}, Axes{slice, view, detector}, Axes{view, detector, slice},
        Axes{slice, detector, view}, Axes{detector, view, slice}}) {
    const std::size_t fixed = std::ranges::find(roles, slice) - roles.begin();
    if (fixed != 1 && all_rows_ < 8) continue;
    Plane& own = planes.emplace_back(Plane{.values = plane(fixed)});
    for (double& value : own.values.values) value -= dark_.level;
    if (std::ranges::find(roles, detector) < std::ranges::find(roles, view))
      own.values = transposed(own.values);
    for (const Axis axis : axes_)
      own.axes.push_back(name_of(roles[static_cast<std::size_t>(axis)]));
  }
  return planes;
}

}  // namespace psgd
