#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "tomography/layout.hpp"

namespace psgd {
namespace {
using Path = std::filesystem::path;

Source member_of(Source file, const Path& name) {
  file.member = name;
  return file;
}

Path full_name(const Source& source) {
  const Path name = "/" / Path(source.member);
  return name.has_filename() ? name : name.parent_path();
}

std::ptrdiff_t shared_groups(const Path& a, const Path& b) {
  return std::distance(a.begin(), std::ranges::mismatch(a, b).in1);
}

bool lies_in(const Path& name, const Path& group) {
  return shared_groups(name, group) == std::distance(group.begin(), group.end());
}

/// Null for one that cannot be read: a file has many links that a scan does not need.
std::unique_ptr<ArraySource> open_if_sound(const Source& source) try {
  return open_array(source);
} catch (const Error&) {
  return nullptr;
}

/// The listing does not follow links to groups, so the standard's own places are tried as well.
std::vector<Path> datasets_near(const Source& data) {
  const std::vector<std::string> listed = dataset_names(data);
  std::vector<Path> names(listed.begin(), listed.end());
  for (Path group = full_name(data); !listed.empty() || !data.member.empty();
       group = group.parent_path()) {
    for (const char* place : {"image_key", "instrument/detector/image_key",
                              "instrument/detector/data", "sample/rotation_angle", "definition"}) {
      if (std::ranges::count(names, group / place) == 0 && has_dataset(data, group / place))
        names.push_back(group / place);
    }
    if (group == "/") break;
  }
  return names;
}

/// Of the lists that have a fitting length, those nearest to the data; never those of another
/// entry.
std::vector<Source> nearest_lists(const Source& data,
                                  const std::function<bool(const Path&)>& is_wanted,
                                  std::size_t length, std::size_t other_length) {
  std::vector<Source> found;
  std::ptrdiff_t best = 0;
  const Path own = full_name(data);
  const std::vector<Path> names = datasets_near(data);
  const bool has_entries = std::ranges::any_of(names, [&](const Path& name) {
    return name.filename() == "data" && shared_groups(name, own) < 2 && !lies_in(own, name);
  });
  for (const Path& name : names) {
    if (!is_wanted(name) ||
        (has_entries && shared_groups(name, own) < 2 && name.parent_path() != "/"))
      continue;
    const auto list = open_if_sound(member_of(data, name));
    if (!list || !list->is_vector() ||
        (element_count(list->shape) != length && element_count(list->shape) != other_length))
      continue;
    // Detectors have a group of their name in several places.
    const std::ptrdiff_t nearness =
        2 * shared_groups(name, own) +
        (name.parent_path().filename() == own.parent_path().filename() ? 1 : 0);
    if (nearness > best) found.clear();
    best = std::max(best, nearness);
    if (nearness == best) found.push_back(member_of(data, name));
  }
  return found;
}

std::vector<double> values_of(const Source& source) {
  return to_doubles(open_array(source)->read_all(Precision::f64));
}

/// The first, if all are links to one list or copies of it.
std::optional<Source> only_one(const std::vector<Source>& lists, std::string_view key) {
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for (const Source& other : lists) {
    if (!std::ranges::equal(values_of(other), values_of(lists.front()), same))
      throw input_error("{}: both {} and {} may belong to the frames; name one with {}",
                        other.path.string(), lists.front().member, other.member, key);
  }
  return lists.empty() ? std::nullopt : std::optional(lists.front());
}

std::optional<Path> nxtomo_entry(const Source& file, const std::vector<Path>& names) {
  std::vector<std::string> entries;
  for (const Path& name : names) {
    if (name.filename() == "definition" && lies_in(name, full_name(file)) &&
        lower_case(trim(read_word(member_of(file, name)).value_or(""))) == "nxtomo")
      entries.push_back(name.parent_path());
  }
  if (entries.size() > 1)
    throw input_error("{}: it holds several scans, {}; name one, as in \"{}:{}\"", file.label(),
                      listed(entries), file.path.filename().string(), entries.front());
  return entries.empty() ? std::nullopt : std::optional<Path>(entries.front());
}

}  // namespace

Layout nexus_layout(const Source& data) {
  const std::vector<Path> names = datasets_near(data);
  const auto has = [&](const Path& name) { return std::ranges::count(names, name) != 0; };
  if (names.empty() || has(full_name(data))) return {.data = data};
  const auto entry = nxtomo_entry(data, names);
  for (const char* place : {"instrument/detector/data", "data/data"}) {
    if (entry && has_dataset(data, *entry / place))
      return {.data = member_of(data, *entry / place), .is_nxtomo = true};
  }
  // Otherwise a detector is known by the keys beside its frames.
  std::vector<std::string> sound;
  std::vector<std::string> faults;
  for (const Path& name : names) {
    if (name.filename() != "data" || !lies_in(name, entry.value_or(full_name(data))) ||
        !has(name.parent_path() / "image_key"))
      continue;
    try {
      if (open_array(member_of(data, name))->shape.size() > 1) sound.push_back(name);
    } catch (const Error& fault) {
      faults.emplace_back(fault.what());
    }
  }
  if (sound.empty() && !faults.empty()) throw input_error("{}", fmt::join(faults, ". Or "));
  if (sound.size() != 1) return {.data = data};
  return {.data = member_of(data, sound.front()), .is_nxtomo = entry.has_value()};
}

std::optional<ImageKeys> ImageKeys::find(const TomographyOptions& options, const Layout& layout,
                                         std::size_t frames) {
  if (!options.uses_image_key) return std::nullopt;
  const Source& data = layout.data;
  auto source = options.image_key;
  // One beside the frames is theirs, and it is an error if it does not fit them.
  if (const Path beside = full_name(data).parent_path() / "image_key";
      !source && full_name(data).filename() == "data" && has_dataset(data, beside))
    source = member_of(data, beside);
  if (!source)
    source = only_one(
        nearest_lists(
            data, [](const Path& name) { return name.filename() == "image_key"; }, frames, frames),
        "problem.image_key");
  if (!source) return std::nullopt;
  ImageKeys found{.sources = {*source}};
  for (const double key : read_list(*source, frames, "frame")) {
    if (key != std::floor(key) || key < -1 || key > 3)
      throw input_error(
          "{}: it holds {} for frame {} (from 0), but a key is 0 for a view, 1 for a flat, 2 for a "
          "dark or 3 for a frame to leave out; correct it",
          source->label(), key, found.keys.size());
    found.keys.push_back(key < 0 ? invalid : static_cast<Key>(key));
  }
  // The ESRF marks there the views that were only taken to check the alignment.
  if (const Source control = member_of(*source, source->member + "_control");
      !source->member.empty() && has_dataset(control, control.member)) {
    const std::vector<double> marks = read_list(control, frames, "frame");
    for (std::size_t k = 0; k < frames; ++k) found.keys[k] = marks[k] < 0 ? invalid : found.keys[k];
    found.sources.push_back(control);
  }
  if (found.frames_with(view).empty())
    throw input_error("{}: no frame is a view, which has the key 0; name another scan",
                      source->label());
  return found;
}

std::vector<std::size_t> ImageKeys::frames_with(Key key) const {
  std::vector<std::size_t> frames;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    if (keys[k] == key) frames.push_back(k);
  }
  return frames;
}

std::optional<Source> nexus_angles(const Source& data, std::size_t frames, std::size_t views,
                                   bool has_keys) {
  const auto is_standard = [](const Path& name) { return name.filename() == "rotation_angle"; };
  if (auto found = only_one(nearest_lists(data, is_standard, frames, views), "problem.angles"))
    return found;
  if (!has_keys) return std::nullopt;
  for (const Path& name : datasets_near(data)) {
    // So that a broken link, or a wrong length, is named.
    if (is_standard(name) && shared_groups(name, full_name(data)) >= 2)
      return member_of(data, name);
  }
  const auto is_theta = [](const Path& name) {
    return name.filename().string().find("theta") != std::string::npos;
  };
  return only_one(nearest_lists(data, is_theta, frames, views), "problem.angles");
}

}  // namespace psgd
