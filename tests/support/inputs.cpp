#include "support/inputs.hpp"

#include <fmt/ranges.h>

#include <cstdlib>
#include <fstream>

#include "numerics/kernels.hpp"

namespace psgd {

Scratch::Scratch() {
  std::string name = (std::filesystem::temp_directory_path() / "psgd_XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw solver_error("cannot make {}", name);
  folder = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

void Scratch::write_array(const std::string& name, const Shape& shape,
                          const std::vector<double>& values) const {
  const std::string header = fmt::format(
      "{{'descr': '<f8', 'fortran_order': False, 'shape': ({},), }}\n", fmt::join(shape, ", "));
  std::ofstream file(folder / name, std::ios::binary);
  file << "\x93NUMPY\x01" << '\0' << static_cast<char>(header.size()) << '\0' << header;
  file.write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * 8);
}

Job Scratch::job(const std::string& problem, const std::vector<std::string>& assignments) const {
  return Job::parse(Catalog::standard().schema(), "[problem]\n" + problem, folder / "job.toml",
                    {assignments});
}

std::vector<double> normals(std::size_t count, std::uint64_t seed, double deviation) {
  return Random(seed, Purpose::noise, 77).normals(count, deviation);
}

std::vector<double> write_system(const Scratch& scratch, std::size_t rows, std::size_t columns,
                                 std::uint64_t seed, double noise) {
  const std::vector<double> matrix = normals(rows * columns, 3 * seed);
  std::vector<double> solution = normals(columns, 3 * seed + 1);
  std::vector<double> rhs = normals(rows, 3 * seed + 2, noise);
  for (std::size_t k = 0; k < matrix.size(); ++k)
    rhs[k / columns] += matrix[k] * solution[k % columns];
  scratch.write_array("A.npy", {rows, columns}, matrix);
  scratch.write_array("b.npy", {rows}, rhs);
  return solution;
}

double relative_distance(View found, View expected) {
  const Vector exact = converted(expected, Precision::f64);
  return std::sqrt(squared_distance(converted(found, Precision::f64), exact) / squared_norm(exact));
}

}  // namespace psgd
