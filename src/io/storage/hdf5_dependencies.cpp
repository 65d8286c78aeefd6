// What a dataset needs from outside its file. The library reads much of what is missing as zeros.
#include <fmt/format.h>

#include <array>

#include "storage/hdf5_file.hpp"
#include "storage/hdf5_handle.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;
using hdf5::checked;
using hdf5::Handle;

constexpr int deepest = 16;  // as for the library's own links; more is a loop

/// Calls one of the library's functions that give a text's length, and then the text.
std::string text_from(const auto& get) {
  std::string text(checked(get(nullptr, 0)), '\0');
  checked(get(text.data(), text.size() + 1));
  return text;
}

std::optional<std::string> broken_link_in(hid_t file, const fs::path& name, int depth) {
  fs::path path = "/";
  for (const fs::path& part : name.relative_path()) {
    path /= part;
    H5L_info_t link{};
    if (H5Lget_info(file, path.c_str(), &link, H5P_DEFAULT) < 0) return std::nullopt;
    if (link.type == H5L_TYPE_HARD) continue;
    if (const hid_t object = H5Oopen(file, path.c_str(), H5P_DEFAULT); object >= 0) {
      H5Oclose(object);
      continue;
    }
    std::string value(link.u.val_size, '\0');
    checked(H5Lget_val(file, path.c_str(), value.data(), value.size(), H5P_DEFAULT));
    const char* other_file = nullptr;
    const char* target = value.c_str();
    if (link.type == H5L_TYPE_EXTERNAL) {
      checked(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &other_file, &target));
      return fmt::format("{} is a link to {}:{}", path.string(), other_file, target);
    }
    const auto further = depth < deepest
                             ? broken_link_in(file, path.parent_path() / target, depth + 1)
                             : std::nullopt;
    return further ? further : fmt::format("{} is a link to {}", path.string(), target);
  }
  return std::nullopt;
}

std::optional<std::string> missing_filter(hid_t creation) {
  for (int k = 0; k < H5Pget_nfilters(creation); ++k) {
    std::array<char, 48> name{};
    const H5Z_filter_t filter = checked(
        H5Pget_filter2(creation, k, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr));
    if (H5Zfilter_avail(filter) > 0) continue;
    return fmt::format(
        "it needs the HDF5 filter {} ({}); install its plugin, and name the folder in "
        "HDF5_PLUGIN_PATH",
        filter, name[0] != '\0' ? name.data() : "no name");
  }
  return std::nullopt;
}

std::optional<std::string> short_raw_file(hid_t dataset, hid_t creation) {
  hsize_t left = H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))) *
                 H5Tget_size(Handle(H5Dget_type(dataset)));
  for (int k = 0; k < H5Pget_external_count(creation) && left > 0; ++k) {
    std::array<char, 4096> name{};
    off_t offset = 0;
    hsize_t size = 0;
    checked(H5Pget_external(creation, k, name.size() - 1, name.data(), &offset, &size));
    size = std::min(size, left);
    left -= size;
    std::error_code missing;
    if (fs::file_size(name.data(), missing) < offset + size || missing) {
      return fmt::format(
          "its raw file {} is missing from the current folder, or too short; copy it there",
          name.data());
    }
  }
  return std::nullopt;
}

/// Makes each %% single. Returns false for a pattern, whose %b stands for a number.
bool unescape(std::string& name) {
  for (std::size_t at = name.find('%'); at != std::string::npos; at = name.find('%', at + 1)) {
    if (name[at + 1] != '%') return false;
    name.erase(at, 1);
  }
  return true;
}

/// Where the library looks for the source of a virtual dataset.
std::optional<fs::path> find_source(const fs::path& name, const fs::path& own_file) {
  if (name == ".") return own_file;
  const fs::path last = name.is_absolute() ? name.filename() : name;
  const char* prefix = std::getenv("HDF5_VDS_PREFIX");
  const fs::path folder = own_file.parent_path();
  for (const fs::path& path :
       {name.is_absolute() ? name : "", prefix != nullptr ? prefix / last : "", folder / last, last,
        fs::weakly_canonical(own_file).parent_path() / last}) {
    if (std::error_code ignored; fs::is_regular_file(path, ignored)) return path;
  }
  return std::nullopt;
}

/// Sources that are numbered by a pattern may have gaps, which are then filled.
bool has_gaps(hid_t file, const std::string& name) {
  const auto count = [&](H5D_vds_view_t view) {
    const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
    checked(H5Pset_virtual_view(access, view));
    checked(H5Pset_virtual_printf_gap(access, 16));
    return H5Sget_simple_extent_npoints(
        Handle(H5Dget_space(Handle(H5Dopen2(file, name.c_str(), access)))));
  };
  return count(H5D_VDS_FIRST_MISSING) != count(H5D_VDS_LAST_AVAILABLE);
}

/// Whether a source of this shape has all that the k-th mapping takes from it.
bool covers(const Shape& shape, hid_t creation, std::size_t k) {
  const Handle part(H5Pget_virtual_srcspace(creation, k));
  if (H5Sget_select_type(part) == H5S_SEL_ALL) {
    return claimed_count(shape) >=
           static_cast<double>(H5Sget_select_npoints(Handle(H5Pget_virtual_vspace(creation, k))));
  }
  std::array<hsize_t, H5S_MAX_RANK> first{};
  std::array<hsize_t, H5S_MAX_RANK> last{};
  if (H5Sget_select_bounds(part, first.data(), last.data()) < 0) return true;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (last[axis] >= shape[axis] && last[axis] != H5S_UNLIMITED) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> Hdf5File::broken_link(const std::string& name) const {
  const auto link = broken_link_in(id_, name, 0);
  if (!link) return std::nullopt;
  return *link + ", which is missing; copy it beside this file";
}

std::optional<std::string> Hdf5File::missing_part(const std::string& name, int depth) const {
  if (auto link = broken_link(name)) return link;
  if (!has(name) || depth > deepest)
    return fmt::format("it has no dataset {}; copy it again", name);
  Handle dataset(H5Dopen2(id_, name.c_str(), H5P_DEFAULT));
  const Handle creation(H5Dget_create_plist(dataset));
  if (auto filter = missing_filter(creation)) return filter;
  if (H5Pget_layout(creation) != H5D_VIRTUAL) return short_raw_file(dataset, creation);

  const fs::path own_file =
      text_from([&](char* out, std::size_t size) { return H5Fget_name(dataset, out, size); });
  dataset.close();  // or its view would hold for every other opening
  if (has_gaps(id_, name))
    return "some of its numbered sources are missing; copy them beside this file";
  std::size_t count = 0;
  checked(H5Pget_virtual_count(creation, &count));
  std::optional<std::pair<fs::path, Hdf5File>> open_source;
  for (std::size_t k = 0; k < count; ++k) {
    std::string file = text_from([&](char* out, std::size_t size) {
      return H5Pget_virtual_filename(creation, k, out, size);
    });
    std::string member = text_from([&](char* out, std::size_t size) {
      return H5Pget_virtual_dsetname(creation, k, out, size);
    });
    if (!unescape(file) || !unescape(member)) continue;
    const auto path = find_source(file, own_file);
    if (!path) return fmt::format("its source {} is missing; copy it beside this file", file);
    if (!open_source || open_source->first != *path) open_source.emplace(*path, open(*path));
    const Hdf5File& source = open_source->second;
    if (const auto part = source.missing_part(member, depth + 1))
      return depth > 0 ? part : fmt::format("in its source {}: {}", file, *part);
    for (const char* key : {"scale_factor", "add_offset", "scaling_factor"}) {
      if (source.number_attribute(key, member) && !number_attribute(key, name))
        return fmt::format("its source {} has the attribute {}; give it to this dataset too", file,
                           key);
    }
    if (!covers(source.shape(member), creation, k))
      return fmt::format("its source {}:{} is too short; copy it again", file, member);
  }
  return std::nullopt;
}

}  // namespace psgd
