#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "text/byte_stream.hpp"

namespace psgd {

/// The lines of a text file, gzipped or not, whichever system ended them.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path);

  /// Without its line end; valid until the next call.
  std::optional<std::string_view> next();

  /// Goes on from `offset`, where the line with this number begins.
  void seek(std::uint64_t offset, std::uint64_t line_number);

  /// Where the next line begins.
  [[nodiscard]] std::uint64_t offset() const { return buffer_offset_ + begin_; }
  /// Of the last line, from 1.
  [[nodiscard]] std::uint64_t line_number() const { return line_number_; }
  /// Unknown for a gzipped file.
  [[nodiscard]] std::optional<std::uint64_t> file_size() const { return stream_->size(); }

  /// An error at the last line.
  [[nodiscard]] Error error(const std::string& message) const;

 private:
  bool refill();

  std::unique_ptr<ByteStream> stream_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::uint64_t buffer_offset_ = 0;
  std::uint64_t line_number_ = 0;
  char line_end_ = '\n';
};

}  // namespace psgd
