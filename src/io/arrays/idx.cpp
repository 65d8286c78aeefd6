#include <map>

#include "arrays/formats.hpp"
#include "arrays/raw_array.hpp"

namespace psgd {

std::unique_ptr<ArraySource> open_idx(const std::filesystem::path& path) {
  static const std::map<char, Element> elements{{0x08, {'u', 1, true}}, {0x09, {'i', 1, true}},
                                                {0x0B, {'i', 2, true}}, {0x0C, {'i', 4, true}},
                                                {0x0D, {'f', 4, true}}, {0x0E, {'f', 8, true}}};
  auto stream = open_stream(path);
  const std::string magic = stream->read_text(4);
  if (magic.size() < 4 || !elements.contains(magic[2]) || magic[3] <= 0) {
    throw input_error(
        "{}: this is no array format that psgd_mpi reads; save it as NumPy, HDF5, MATLAB or text",
        path.string());
  }
  std::vector<double> sizes(static_cast<unsigned char>(magic[3]));
  std::string header = stream->read_text(4 * sizes.size());
  if (header.size() < 4 * sizes.size())
    throw input_error("{}: the file is truncated within its IDX header; download it again",
                      path.string());
  Element{'u', 4, true}.convert(header.data(), view_of(sizes));
  return std::make_unique<RawArray>(std::move(stream), 4 + header.size(), elements.at(magic[2]),
                                    Shape(sizes.begin(), sizes.end()));
}

}  // namespace psgd
