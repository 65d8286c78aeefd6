#pragma once

#include <cstdint>
#include <memory>

#include "arrays/array_source.hpp"
#include "text/byte_stream.hpp"

// A function for each array format, each in a file of its own.
namespace psgd {

enum class Format : std::uint8_t {
  text,
  npy,
  npz,
  idx,
  matrix_market,
  hdf5,
  matlab,
  png,
  tiff,
  images,
  memory
};

Format format_of(const Source& source);

std::unique_ptr<ArraySource> open_npy(std::unique_ptr<ByteStream> stream);
std::unique_ptr<ArraySource> open_npz(const Source& source);
std::unique_ptr<ArraySource> open_idx(const std::filesystem::path& path);
std::unique_ptr<ArraySource> open_matrix_market(const Source& source);
std::unique_ptr<ArraySource> open_hdf5(const Source& source);
std::unique_ptr<ArraySource> open_matlab(const Source& source);
std::unique_ptr<ArraySource> open_matlab_73(const Source& source);
std::unique_ptr<ArraySource> open_png(const Source& source);
std::unique_ptr<ArraySource> open_tiff(const Source& source);
std::unique_ptr<ArraySource> open_images(const Source& source);
std::unique_ptr<ArraySource> open_text_array(const Source& source);

std::unique_ptr<ArraySource> open_memory(const Source& source);

/// The array that `source` names among those of its file, or the only one if it names none.
std::string choose_member(const Source& source, const std::vector<std::string>& members);

[[nodiscard]] Error damaged_matlab_file(const Source& source, std::string_view fault);
[[nodiscard]] Error complex_data_error(const std::string& label);
/// For an image whose samples stand for values that cannot be worked out.
[[nodiscard]] Error stored_pixels_doubt(const std::string& label, const std::string& cause);

}  // namespace psgd
