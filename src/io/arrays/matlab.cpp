#include <matio.h>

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

/// matio fills in what a truncated version 5 file lacks. Each variable there begins with its
/// length.
bool is_cut_short(const std::filesystem::path& path) {
  const auto stream = open_stream(path);
  const Element word{'u', 4, stream->read_text(128).ends_with("MI")};
  std::uint64_t offset = 128;
  for (std::string tag; (tag = stream->read_text(8)).size() == 8; stream->seek(offset)) {
    std::vector<double> type_and_length(2);
    word.convert(tag.data(), view_of(type_and_length));
    offset += 8 + static_cast<std::uint64_t>(type_and_length[1]);
  }
  return offset > stream->size().value_or(offset);
}

class MatlabSparse final : public SparseArray {
 public:
  MatlabSparse(const std::string& name, Variable owner, const matvar_t& variable)
      : SparseArray(name, shape_of(variable)), owner_(std::move(owner)), variable_(variable) {}

  [[nodiscard]] std::optional<double> stored_entries() const override {
    return variable_.data == nullptr ? 0 : sparse().ndata;
  }

  void for_each_entry(const EntryAction& action) override {
    if (stored_entries() == 0) return;
    std::vector<double> values(std::min(sparse().ndata, sparse().nir));
    element_of(variable_.data_type).convert(static_cast<char*>(sparse().data), view_of(values));
    for (std::size_t column = 0; column + 1 < sparse().njc; ++column) {
      for (std::size_t k = sparse().jc[column]; k < sparse().jc[column + 1]; ++k) {
        if (k >= values.size())
          throw input_error("{}: has fewer entries than its header says; save it again", label);
        emit(action, sparse().ir[k], static_cast<double>(column), values[k]);
      }
    }
  }

 private:
  [[nodiscard]] const mat_sparse_t& sparse() const {
    return *static_cast<const mat_sparse_t*>(variable_.data);
  }

  Variable owner_;
  const matvar_t& variable_;
};

}  // namespace

std::unique_ptr<ArraySource> open_matlab(const Source& source) {
  const auto damaged = [&] {
    return input_error("{}: the MATLAB file is truncated or damaged ({}); save it again",
                       source.path.string(), logged_fault());
  };
  Mat_LogInitFunc("psgd_mpi", log_fault);
  logged_fault() = "it cannot be opened";
  const std::unique_ptr<mat_t, decltype(&Mat_Close)> file(
      Mat_Open(source.path.c_str(), MAT_ACC_RDONLY), Mat_Close);
  if (!file) throw damaged();
  logged_fault() = "its last variable is cut short";
  if (Mat_GetVersion(file.get()) == MAT_FT_MAT5 && is_cut_short(source.path)) throw damaged();

  std::map<std::string, double> sizes;
  std::vector<std::string> names;
  while (const Variable info{Mat_VarReadNextInfo(file.get()), Mat_VarFree}) {
    std::map<std::string, matvar_t*> found;
    collect(info.get(), info->name == nullptr ? "" : info->name, found);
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
  require_memory(sizes[top], label);

  logged_fault().clear();
  Mat_Rewind(file.get());
  const Variable whole(Mat_VarRead(file.get(), top.c_str()), Mat_VarFree);
  std::map<std::string, matvar_t*> found;
  collect(whole.get(), top, found);
  if (!found.contains(name) || (top == name && !logged_fault().empty())) throw damaged();
  const matvar_t& variable = *found.at(name);
  if (variable.isComplex != 0) throw complex_data_error(label);
  if (variable.class_type == MAT_C_SPARSE && variable.rank == 2)
    return std::make_unique<MatlabSparse>(label, whole, variable);
  return std::make_unique<RawArray>(
      memory_stream(label, whole, variable.data, variable.data == nullptr ? 0 : variable.nbytes), 0,
      element_of(variable.data_type), shape_of(variable), true);
}

}  // namespace psgd
