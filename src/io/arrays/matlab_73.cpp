// MATLAB's version 7.3 is HDF5, with the axes reversed. A struct is a group, and so is a sparse
// matrix, in compressed columns.
#include "arrays/formats.hpp"
#include "arrays/rearranged.hpp"
#include "arrays/sparse_array.hpp"
#include "storage/hdf5_file.hpp"

namespace psgd {
namespace {

bool is_numeric(const std::string& kind) {
  return kind == "double" || kind == "single" || kind == "logical" || kind.starts_with("int") ||
         kind.starts_with("uint");
}

/// The HDF5 paths of the numeric arrays, by dotted name.
std::map<std::string, std::string> variables_in(const Hdf5File& file) {
  std::map<std::string, std::string> found;
  for (const std::string& dataset : file.datasets()) {
    if (dataset.starts_with("/#")) continue;  // the parts of cells and objects
    const std::string parent = dataset.substr(0, std::max<std::size_t>(1, dataset.rfind('/')));
    const std::string path = file.number_attribute("MATLAB_sparse", parent) ? parent : dataset;
    if (!is_numeric(file.text_attribute("MATLAB_class", path).value_or("")) ||
        file.number_attribute("MATLAB_empty", path).value_or(0) != 0)
      continue;
    std::string name = path.substr(1);
    std::ranges::replace(name, '/', '.');
    found[name] = path;
  }
  return found;
}

}  // namespace

std::unique_ptr<ArraySource> open_matlab_73(const Source& source) try {
  const Hdf5File file = Hdf5File::open(source.path);
  const auto variables = variables_in(file);
  std::vector<std::string> names;
  names.reserve(variables.size());
  for (const auto& variable : variables) names.push_back(variable.first);
  const std::string name = choose_member(source, names);
  const std::string& path = variables.at(name);
  const std::string label = source.path.string() + ":" + name;
  const auto rows = file.number_attribute("MATLAB_sparse", path);
  const std::string values = rows ? path + "/data" : path;
  if (file.has(values) && !file.is_real(values)) throw complex_data_error(label);

  if (!rows) {
    auto array = open_hdf5({source.path, path});
    std::vector<AxisFrom> axes(array->shape.size());
    for (std::size_t k = 0; k < axes.size(); ++k) axes[k].axis = axes.size() - 1 - k;
    return rearranged(std::move(array), axes);
  }
  // A matrix of zeros has only its column starts.
  const auto list = [&](const char* part) {
    return file.has(path + part)
               ? to_doubles(open_hdf5({source.path, path + part})->read_all(Precision::f64))
               : std::vector<double>();
  };
  CompressedColumns matrix{.starts = list("/jc"), .rows = list("/ir"), .values = list("/data")};
  if (matrix.starts.empty() || !(*rows >= 0 && *rows < 1e18))
    throw Hdf5Error("its sparse matrix has no shape");
  const Shape shape{static_cast<std::size_t>(*rows), matrix.starts.size() - 1};
  return sparse_array(label, shape, std::move(matrix));
} catch (const Hdf5Error& failure) {
  throw damaged_matlab_file(source, failure.what());
}

}  // namespace psgd
