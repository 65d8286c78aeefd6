#include "arrays/formats.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "storage/hdf5_file.hpp"

namespace psgd {

Format format_of(const Source& source) {
  using namespace std::string_view_literals;
  if (source.input) return Format::memory;
  if (source.files().front() != source.path) return Format::images;
  const std::string head = open_stream(source.path)->read_text(256);
  if (head.empty()) throw input_error("{}: the file is empty", source.path.string());
  if (head.starts_with("\x93NUMPY")) return Format::npy;
  if (head.starts_with("PK\x03\x04")) return Format::npz;
  if (head.starts_with("MATLAB ") && head.find("MAT-file") != std::string::npos)
    return Format::matlab;
  if (head.starts_with("\x89PNG")) return Format::png;
  for (const auto magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (head.starts_with(magic)) return Format::tiff;
  }
  if (lower_case(head).find("%matrixmarket") != std::string::npos) return Format::matrix_market;
  if (head.starts_with("\x89HDF") || Hdf5File::is_hdf5(source.path)) return Format::hdf5;
  return head.starts_with("\0\0"sv) ? Format::idx : Format::text;
}

std::unique_ptr<ArraySource> open_array(const Source& source) {
  auto array = open_cells(source);
  for (const TableColumn& column : array->named_columns()) {
    if (column.words)
      throw input_error("{}: there is text, not numbers, in the column \"{}\"; remove it",
                        array->label, excerpt(column.name));
  }
  return array;
}

std::unique_ptr<ArraySource> open_cells(const Source& source) {
  const Format format = format_of(source);
  if (format == Format::memory) return open_memory(source);
  if (format == Format::npz) return open_npz(source);
  if (format == Format::hdf5) return open_hdf5(source);
  if (format == Format::matlab)
    return Hdf5File::is_hdf5(source.path) ? open_matlab_73(source) : open_matlab(source);
  if (!source.member.empty() && source.path.extension() == ".mat")
    throw input_error("{}: this is no MATLAB file of version 5 or later; save it with -v7",
                      source.path.string());
  if (!source.member.empty())
    throw input_error("{}: this file holds one array with no name; remove \":{}\"",
                      source.path.string(), source.member);
  if (format == Format::npy) return open_npy(open_stream(source.path));
  if (format == Format::idx) return open_idx(source.path);
  if (format == Format::matrix_market) return open_matrix_market(source);
  if (format == Format::png) return open_png(source);
  if (format == Format::tiff) return open_tiff(source);
  return format == Format::images ? open_images(source) : open_text_array(source);
}

std::string choose_member(const Source& source, const std::vector<std::string>& members) {
  if (std::ranges::count(members, source.member) != 0) return source.member;
  if (source.member.empty() && members.size() == 1) return members.front();
  const std::string file = source.path.string();
  if (source.member.empty())
    throw input_error("{}: name an array, as in \"{}:NAME\"; the file has: {}", file,
                      source.path.filename().string(), listed(members));
  throw input_error("{}: there is no array {}; the file has: {}", file, source.member,
                    listed(members));
}

Error stored_pixels_doubt(const std::string& label, const std::string& cause) {
  return input_error(
      R"({}: {}; save the true values, or set problem.pixels = "stored" to take the samples as they are)",
      label, cause);
}

Error damaged_matlab_file(const Source& source, std::string_view fault) {
  return input_error("{}: the MATLAB file is truncated or damaged ({}); save it again",
                     source.path.string(), fault);
}

Error complex_data_error(const std::string& label) {
  return input_error(
      "{}: the data is complex, and psgd_mpi solves real equations; write real and imaginary parts "
      "as equations and unknowns of their own",
      label);
}

}  // namespace psgd
