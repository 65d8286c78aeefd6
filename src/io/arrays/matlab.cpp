#include <matio.h>
#include <zlib.h>

#include <bit>
#include <map>

#include "arrays/formats.hpp"
#include "arrays/raw_array.hpp"
#include "arrays/sparse_array.hpp"

namespace psgd {
namespace {

using Variable = std::shared_ptr<matvar_t>;

/// matio returns what it could read of a damaged file, and only logs the rest.
std::string& logged_fault() {
  static std::string fault;
  return fault;
}

// Releases of matio differ in whether the message is const.
const auto log_fault = [](int level, auto* message) {
  if (level <= MATIO_LOG_LEVEL_WARNING) logged_fault() = message;
};

bool is_numeric(const matvar_t& variable) {
  return variable.class_type >= MAT_C_SPARSE && variable.class_type <= MAT_C_UINT64;
}

Shape shape_of(const matvar_t& variable) { return {variable.dims, variable.dims + variable.rank}; }

/// The numeric arrays in a variable and in its fields, by dotted name.
void collect(matvar_t* variable, const std::string& name, std::map<std::string, matvar_t*>& found) {
  if (variable == nullptr) return;
  if (is_numeric(*variable)) found[name] = variable;
  if (variable->class_type != MAT_C_STRUCT || element_count(shape_of(*variable)) != 1 ||
      variable->data == nullptr)
    return;
  for (unsigned field = 0; field < Mat_VarGetNumberOfFields(variable); ++field) {
    collect(Mat_VarGetStructFieldByIndex(variable, field, 0),
            name + "." + Mat_VarGetStructFieldnames(variable)[field], found);
  }
}

Element element_of(matio_types type) {
  const bool is_signed =
      type == MAT_T_INT8 || type == MAT_T_INT16 || type == MAT_T_INT32 || type == MAT_T_INT64;
  const char kind = type == MAT_T_DOUBLE || type == MAT_T_SINGLE ? 'f' : is_signed ? 'i' : 'u';
  return {kind, Mat_SizeOf(type), std::endian::native == std::endian::big};
}

/// Where each variable of a version 5 file lies; it begins with its type and length.
struct Stored {
  bool is_compressed;
  std::uint64_t offset;
  std::uint64_t length;
};

std::vector<Stored> stored_variables(ByteStream& stream) {
  const Element word{'u', 4, stream.read_text(128).ends_with("MI")};
  std::vector<Stored> found;
  std::uint64_t offset = 128;
  for (std::string tag; (tag = stream.read_text(8)).size() == 8; stream.seek(offset)) {
    std::vector<double> type_and_length(2);
    word.convert(tag.data(), view_of(type_and_length));
    found.push_back({type_and_length[0] == double{MAT_T_COMPRESSED}, offset + 8,
                     static_cast<std::uint64_t>(type_and_length[1])});
    offset += 8 + found.back().length;
  }
  return found;
}

/// matio stops before the checksum at the end of a compressed variable.
bool has_right_checksum(ByteStream& stream, const Stored& variable) {
  z_stream state{};
  int status = inflateInit(&state);
  std::vector<Bytef> unused(1U << 16U);
  std::string piece;
  stream.seek(variable.offset);
  while (status == Z_OK) {
    if (state.avail_in == 0) {
      piece = stream.read_text(
          std::min<std::uint64_t>(unused.size(), variable.length - state.total_in));
      state.next_in = reinterpret_cast<Bytef*>(piece.data());
      state.avail_in = static_cast<uInt>(piece.size());
    }
    state.next_out = unused.data();
    state.avail_out = static_cast<uInt>(unused.size());
    status = inflate(&state, Z_NO_FLUSH);
  }
  inflateEnd(&state);
  return status == Z_STREAM_END;
}

CompressedColumns columns_of(const matvar_t& variable) {
  if (variable.data == nullptr) return {};
  const auto& sparse = *static_cast<const mat_sparse_t*>(variable.data);
  CompressedColumns matrix{.starts = {sparse.jc, sparse.jc + sparse.njc},
                           .rows = {sparse.ir, sparse.ir + sparse.nir},
                           .values = std::vector<double>(sparse.ndata)};
  element_of(variable.data_type).convert(static_cast<char*>(sparse.data), view_of(matrix.values));
  return matrix;
}

}  // namespace

std::unique_ptr<ArraySource> open_matlab(const Source& source) {
  const auto damaged = [&] { return damaged_matlab_file(source, logged_fault()); };
  Mat_LogInitFunc("psgd_mpi", log_fault);
  logged_fault() = "it cannot be opened";
  const std::unique_ptr<mat_t, decltype(&Mat_Close)> file(
      Mat_Open(source.path.c_str(), MAT_ACC_RDONLY), Mat_Close);
  if (!file) throw damaged();
  // matio fills in what a truncated file lacks.
  const auto stream = open_stream(source.path);
  const std::vector<Stored> stored = stored_variables(*stream);
  logged_fault() = "its last variable is cut short";
  if (!stored.empty() && stored.back().offset + stored.back().length > stream->size().value_or(0))
    throw damaged();

  std::map<std::string, double> sizes;
  std::vector<std::string> names;
  std::map<std::string, Stored> places;
  for (const Stored& place : stored) {
    const Variable info{Mat_VarReadNextInfo(file.get()), Mat_VarFree};
    // The content of strings, tables and other objects is a matrix with no name.
    if (!info || info->name == nullptr || info->name[0] == '\0') continue;
    places.emplace(info->name, place);
    std::map<std::string, matvar_t*> found;
    collect(info.get(), info->name, found);
    for (const auto& [name, variable] : found) {
      names.push_back(name);
      if (variable->class_type == MAT_C_SPARSE) continue;
      sizes[name.substr(0, name.find('.'))] +=
          claimed_count(shape_of(*variable)) *
          static_cast<double>(Mat_SizeOfClass(variable->class_type));
    }
  }
  const std::string name = choose_member(source, names);
  const std::string top = name.substr(0, name.find('.'));
  const std::string label = source.path.string() + ":" + name;
  require_memory({.each_worker = sizes[top]}, label);

  logged_fault() = "a checksum is wrong";
  if (!places.contains(top) ||
      (places.at(top).is_compressed && !has_right_checksum(*stream, places.at(top))))
    throw damaged();
  logged_fault().clear();
  Mat_Rewind(file.get());
  const Variable whole(Mat_VarRead(file.get(), top.c_str()), Mat_VarFree);
  std::map<std::string, matvar_t*> found;
  collect(whole.get(), top, found);
  if (!found.contains(name) || (top == name && !logged_fault().empty())) throw damaged();
  const matvar_t& variable = *found.at(name);
  if (variable.isComplex != 0) throw complex_data_error(label);
  if (variable.class_type == MAT_C_SPARSE && variable.rank == 2)
    return sparse_array(label, shape_of(variable), columns_of(variable));
  return std::make_unique<RawArray>(
      memory_stream(label, whole, variable.data, variable.data == nullptr ? 0 : variable.nbytes), 0,
      element_of(variable.data_type), shape_of(variable), true);
}

}  // namespace psgd
