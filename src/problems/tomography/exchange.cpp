

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "tomography/layout.hpp"

namespace psgd {
namespace {

std::optional<Source> member_of(Source file, const std::string& name) {
  file.member = name;
  return has_dataset(file, name) ? std::optional(file) : std::nullopt;
}

/// Told to take no darks or flats, tomoscan notes a level, and still writes a frame of zeros.
FieldOption field_of(const Source& file, const std::string& entry, const std::string& frames,
                     const std::string& kind) {
  FieldOption field{.frames = member_of(file, frames)};
  for (const std::string& group : {"/process/acquisition/" + kind + "_fields/",
                                   std::string("/measurement/instrument/detector/")}) {
    const std::string stem = fmt::format("{}{}{}_field_", entry, group, kind);
    const auto level = member_of(file, stem + "value");
    if (!level) continue;
    const auto mode = read_word({file.path, stem + "mode"});
    if (field.frames && mode && lower_case(trim(*mode)) != "none") break;
    if (field.frames && !mode) {
      const auto stored = open_array(*field.frames);
      const Vector first = stored->read_rows(
          {0, stored->shape.empty() || stored->shape[0] > 0 ? 1U : 0U}, Precision::f64);
      if (std::ranges::any_of(first.as<double>(), [](double value) { return value != 0; })) break;
    }
    const auto values = to_doubles(open_array(*level)->read_finite(Precision::f64));
    return values.empty() || values[0] <= 0 ? field : FieldOption{.level = values[0]};
  }
  return field;
}

/// As the attribute `axes` lists them.
std::vector<std::string> axis_names(const ArraySource& array) {
  std::vector<std::string> names;
  std::string rest = array.attribute("axes").value_or("") + ":";
  for (std::size_t end = 0;
       rest.size() > 1 && (end = rest.find_first_of(":,")) != std::string::npos;
       rest.erase(0, end + 1))
    names.emplace_back(trim(std::string_view(rest).substr(0, end)));
  return names;
}

Axis axis_named(const std::string& name) {
  return lower_case(name) == "x"   ? Axis::detector
         : lower_case(name) == "y" ? Axis::slice
                                   : Axis::view;
}

}  // namespace

std::optional<Layout> exchange_layout(const Source& data) {
  const std::filesystem::path member =
      "/" / std::filesystem::path(data.member.empty() ? "exchange/data" : data.member);
  const std::filesystem::path group = member.parent_path();
  if (member.filename() != "data" || !group.filename().string().starts_with("exchange"))
    return std::nullopt;
  const auto views = member_of(data, member);
  if (!views) return std::nullopt;
  const std::string entry = group.parent_path() == "/" ? "" : group.parent_path();
  auto angles = member_of(data, group / "theta");
  for (const std::string& name : axis_names(*open_array(*views))) {
    if (const auto named =
            axis_named(name) == Axis::view ? member_of(data, group / name) : std::nullopt)
      angles = named;
  }
  return Layout{.data = *views,
                .angles = angles,
                .dark = field_of(data, entry, group / "data_dark", "dark"),
                .flat = field_of(data, entry, group / "data_white", "flat"),
                .is_exchange = true};
}

std::optional<Axes> stated_axes(const ArraySource& array, const Source& source) {
  const auto stated = array.attribute("axes");
  // NeXus has an attribute of this name too, which lists datasets.
  if (!stated || (source.member.find("exchange") == std::string::npos &&
                  std::ranges::count(axis_names(array), "theta") == 0))
    return std::nullopt;
  Axes axes;
  std::ranges::transform(axis_names(array), std::back_inserter(axes), axis_named);
  if (axes.size() != array.shape.size() || std::ranges::count(axes, Axis::detector) != 1 ||
      std::set(axes.begin(), axes.end()).size() != axes.size()) {
    throw input_error(
        R"({}: its attribute axes is "{}", which is no order of theta, y and x for its shape {}; correct or remove it)",
        array.label, excerpt(*stated), format_shape(array.shape));
  }
  return axes;
}

}  // namespace psgd
