#include "storage/hdf5_file.hpp"

#include <algorithm>
#include <cstring>

#include "base/memory.hpp"
#include "storage/hdf5_handle.hpp"

namespace psgd {
namespace {

herr_t keep_innermost(unsigned depth, const H5E_error2_t* error, void* text) {
  if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
  return 0;
}

}  // namespace

std::mutex& turn_with_files() {
  static std::mutex mutex;
  return mutex;
}

void hdf5::fail() {
  std::string cause = "HDF5 failed";
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  // A failed system call comes with a dump of its arguments.
  constexpr std::string_view mark = "error message = '";
  if (const std::size_t found = cause.find(mark); found != std::string::npos) {
    cause.erase(0, found + mark.size());
    cause = cause.substr(0, cause.find('\''));
  }
  throw Hdf5Error(cause);
}

namespace {

using hdf5::checked;
using hdf5::Handle;

Handle file_access() {
  H5dont_atexit();  // its clean-up crashes on a file whose closing failed
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_file_locking(access, false, true));
  return access;
}

hid_t memory_type(Precision precision) {
  return precision == Precision::f32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

Handle text_type(std::size_t size) {
  Handle type(H5Tcopy(H5T_C_S1));
  checked(H5Tset_size(type, size));
  checked(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

Handle space_of(const Shape& shape) {
  const std::vector<hsize_t> sizes(shape.begin(), shape.end());
  return Handle(shape.empty()
                    ? H5Screate(H5S_SCALAR)
                    : H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
}

/// Whole trailing axes and a part of the next, about a megabyte in all, in chunks of equal size.
std::vector<hsize_t> chunk_of(const Shape& shape) {
  std::vector<hsize_t> chunk(shape.size());
  std::size_t room = 1U << 17U;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    chunk[axis] = ceil_div(shape[axis], ceil_div(shape[axis], room));
    room = std::max<std::size_t>(1, room / chunk[axis]);
  }
  return chunk;
}

Handle create_dataset(hid_t file, const std::string& name, const Shape& shape,
                      const Shape& written_at_once, hid_t stored) {
  const Handle links(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_create_intermediate_group(links, 1));
  const Handle layout(H5Pcreate(H5P_DATASET_CREATE));
  if (element_count(shape) > 0 && !shape.empty()) {
    checked(H5Pset_chunk(layout, static_cast<int>(shape.size()), chunk_of(written_at_once).data()));
    checked(H5Pset_fletcher32(layout));
  }
  return Handle(
      H5Dcreate2(file, name.c_str(), stored, space_of(shape), links, layout, H5P_DEFAULT));
}

void write_dataset(hid_t file, const std::string& name, const Shape& shape, hid_t stored,
                   hid_t given, const void* values) {
  Handle dataset = create_dataset(file, name, shape, shape, stored);
  if (element_count(shape) > 0)
    checked(H5Dwrite(dataset, given, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  dataset.close();
}

void write_attribute(hid_t file, const std::string& name, hid_t stored, hid_t given,
                     const void* value) {
  const Handle attribute(
      H5Acreate2(file, name.c_str(), stored, space_of({}), H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute, given, value));
}

Handle open_dataset(hid_t file, const std::string& name) {
  return Handle(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
}

std::optional<Handle> open_attribute(hid_t file, const std::string& object,
                                     const std::string& name) {
  if (checked(H5Aexists_by_name(file, object.c_str(), name.c_str(), H5P_DEFAULT)) == 0)
    return std::nullopt;
  return Handle(H5Aopen_by_name(file, object.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
}

std::size_t count_in(hid_t attribute) {
  return checked(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))));
}

/// Several texts are joined with colons.
std::optional<std::string> read_text(hid_t type, std::size_t count, const auto& read) {
  if (H5Tget_class(type) != H5T_STRING || count == 0) return std::nullopt;
  std::string joined;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> texts(count);
    checked(read(static_cast<void*>(texts.data())));
    for (char* text : texts) {
      joined.append(":").append(text == nullptr ? "" : text);
      H5free_memory(text);
    }
  } else {
    const std::size_t size = H5Tget_size(type);
    std::string bytes(size * count, '\0');
    checked(read(bytes.data()));
    for (std::size_t k = 0; k < count; ++k)
      joined.append(":").append(&bytes[k * size], strnlen(&bytes[k * size], size));
  }
  return joined.substr(1);
}

template <class T>
T present(std::optional<T> attribute, const std::string& name) {
  if (!attribute) throw Hdf5Error("it has no " + name);
  return *attribute;
}

}  // namespace

Hdf5File Hdf5File::open(const std::filesystem::path& path) {
  const Handle access = file_access();
  hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
  // Other code in this process, such as h5py, may have it open; the library then wants its locking.
  if (file < 0 && H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) > 0)
    file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  return Hdf5File(checked(file));
}

Hdf5File Hdf5File::create(const std::filesystem::path& path) {
  const Handle access = file_access();
  checked(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  return Hdf5File(checked(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access)));
}

bool Hdf5File::is_hdf5(const std::filesystem::path& path) {
  const Handle quiet = file_access();
  return H5Fis_hdf5(path.c_str()) > 0;
}

Hdf5File::~Hdf5File() {
  if (id_ >= 0) H5Fclose(id_);
}

void Hdf5File::close() { checked(H5Fclose(std::exchange(id_, -1))); }

bool Hdf5File::has(const std::string& name) const {
  const hid_t dataset = H5Dopen2(id_, name.c_str(), H5P_DEFAULT);
  return dataset >= 0 && H5Dclose(dataset) >= 0;
}

std::vector<std::string> Hdf5File::datasets() const {
  std::vector<std::string> names;
  const auto collect = [](hid_t group, const char* name, const H5L_info_t* link,
                          void* list) -> herr_t {
    const hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (object < 0 && link->type == H5L_TYPE_HARD) return -1;
    if (object < 0 || H5Iget_type(object) == H5I_DATASET)
      static_cast<std::vector<std::string>*>(list)->push_back(std::string("/") + name);
    return object < 0 ? 0 : H5Oclose(object);
  };
  // Asked to sort them itself, the library crashes on a damaged group.
  checked(H5Lvisit(id_, H5_INDEX_NAME, H5_ITER_NATIVE, collect, &names));
  std::ranges::sort(names);
  return names;
}

bool Hdf5File::is_real(const std::string& name) const {
  const H5T_class_t kind = H5Tget_class(Handle(H5Dget_type(open_dataset(id_, name))));
  return kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM;
}

Shape Hdf5File::shape(const std::string& name) const {
  const Handle space(H5Dget_space(open_dataset(id_, name)));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::vector<hsize_t> sizes(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
  return {sizes.begin(), sizes.end()};
}

void Hdf5File::read(const std::string& name, const std::vector<Range>& box, MutableView out) const {
  if (out.size == 0) return;
  const Handle dataset = open_dataset(id_, name);
  const Handle space(H5Dget_space(dataset));
  std::vector<hsize_t> starts;
  std::vector<hsize_t> counts;
  for (const Range& range : box) {
    starts.push_back(range.begin);
    counts.push_back(range.size());
  }
  if (!box.empty())
    checked(
        H5Sselect_hyperslab(space, H5S_SELECT_SET, starts.data(), nullptr, counts.data(), nullptr));
  checked(H5Dread(dataset, memory_type(out.precision), space_of({counts.begin(), counts.end()}),
                  space, H5P_DEFAULT, out.bytes));
}

Array Hdf5File::read(const std::string& name) const {
  const Handle type(H5Dget_type(open_dataset(id_, name)));
  const bool single = H5Tget_class(type) == H5T_FLOAT && H5Tget_size(type) == sizeof(float);
  const Precision precision = single ? Precision::f32 : Precision::f64;
  Array array{shape(name), {}};
  require_memory(claimed_count(array.shape) * static_cast<double>(bytes_of(precision)), name);
  array.values = Vector::uninitialized(precision, element_count(array.shape));
  read(name, whole_box(array.shape), array.values);
  return array;
}

std::vector<std::string> Hdf5File::read_words(const std::string& name) const {
  const Handle dataset = open_dataset(id_, name);
  const std::size_t size = H5Tget_size(Handle(H5Dget_type(dataset)));
  std::string bytes(size * element_count(shape(name)), '\0');
  if (!bytes.empty())
    checked(H5Dread(dataset, text_type(size), H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
  std::vector<std::string> words;
  for (std::size_t offset = 0; offset < bytes.size(); offset += size)
    words.emplace_back(&bytes[offset], strnlen(&bytes[offset], size));
  return words;
}

std::optional<std::string> Hdf5File::text_attribute(const std::string& name,
                                                    const std::string& object) const {
  const auto attribute = open_attribute(id_, object, name);
  if (!attribute) return std::nullopt;
  const Handle type(H5Aget_type(*attribute));
  return read_text(type, count_in(*attribute),
                   [&](void* out) { return H5Aread(*attribute, type, out); });
}

std::optional<std::string> Hdf5File::word(const std::string& name) const {
  if (claimed_count(shape(name)) != 1) return std::nullopt;
  const Handle dataset = open_dataset(id_, name);
  const Handle type(H5Dget_type(dataset));
  return read_text(type, 1, [&](void* out) {
    return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out);
  });
}

std::optional<std::vector<double>> Hdf5File::numbers_attribute(const std::string& name,
                                                               const std::string& object) const {
  const auto attribute = open_attribute(id_, object, name);
  if (!attribute) return std::nullopt;
  const H5T_class_t kind = H5Tget_class(Handle(H5Aget_type(*attribute)));
  std::vector<double> values(kind == H5T_INTEGER || kind == H5T_FLOAT ? count_in(*attribute) : 0);
  if (!values.empty()) checked(H5Aread(*attribute, H5T_NATIVE_DOUBLE, values.data()));
  return values;
}

std::optional<double> Hdf5File::number_attribute(const std::string& name,
                                                 const std::string& object) const {
  const auto values = numbers_attribute(name, object);
  return values && values->size() == 1 ? std::optional(values->front()) : std::nullopt;
}

std::string Hdf5File::required_text(const std::string& name) const {
  return present(text_attribute(name), name);
}

double Hdf5File::required_number(const std::string& name) const {
  return present(number_attribute(name), name);
}

void Hdf5File::write(const std::string& name, const Shape& shape, View values, bool as_integers) {
  const hid_t type = memory_type(values.precision);
  write_dataset(id_, name, shape, as_integers ? H5T_STD_I64LE : type, type, values.bytes);
}

void Hdf5File::write(const std::string& name, const Shape& shape, const SliceReader& slice) {
  Shape one = shape;
  one.front() = 1;
  const hid_t type = memory_type(slice(0).precision());
  Handle dataset = create_dataset(id_, name, shape, one, type);
  const Handle space = space_of(shape);
  const std::vector<hsize_t> sizes(one.begin(), one.end());
  for (std::vector<hsize_t> start(shape.size()); start.front() < shape.front(); ++start.front()) {
    checked(
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, sizes.data(), nullptr));
    checked(H5Dwrite(dataset, type, space_of(one), space, H5P_DEFAULT,
                     slice(start.front()).view().bytes));
  }
  dataset.close();
}

void Hdf5File::write_words(const std::string& name, const std::vector<std::string>& words) {
  std::size_t size = 1;
  for (const std::string& word : words) size = std::max(size, word.size() + 1);
  std::string bytes(size * words.size(), '\0');
  for (std::size_t k = 0; k < words.size(); ++k) words[k].copy(&bytes[k * size], size);
  const Handle type = text_type(size);
  write_dataset(id_, name, {words.size()}, type, type, bytes.data());
}

void Hdf5File::set_text(const std::string& name, const std::string& text, bool fixed_length) {
  const Handle type = text_type(fixed_length ? text.size() + 1 : H5T_VARIABLE);
  const char* characters = text.c_str();
  write_attribute(
      id_, name, type, type,
      fixed_length ? static_cast<const void*>(characters) : static_cast<const void*>(&characters));
}

void Hdf5File::set_number(const std::string& name, double value, bool as_integer) {
  write_attribute(id_, name, as_integer ? H5T_STD_I64LE : H5T_IEEE_F64LE, H5T_NATIVE_DOUBLE,
                  &value);
}

}  // namespace psgd
