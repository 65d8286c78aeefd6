#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "options/source.hpp"
#include "text/byte_stream.hpp"

namespace psgd {

/// Where a line begins, and its number.
struct LinePlace {
  std::uint64_t offset = 0;
  std::uint64_t line = 1;
};

/// The lines of a text file as UTF-8, gzipped or not, whichever system ended them.
class LineReader {
 public:
  explicit LineReader(const Source& source);

  /// Without its line end; valid until the next call.
  std::optional<std::string_view> next();

  /// Of the next line.
  [[nodiscard]] LinePlace place() const { return {buffer_offset_ + begin_, line_number_ + 1}; }
  void seek(LinePlace place);

  /// Unknown for a file that is gzipped or converted.
  [[nodiscard]] std::optional<std::uint64_t> file_size() const { return stream_->size(); }

  /// For text of the last line. Lines of plain numbers need no such test.
  void require_utf8(std::string_view text) const;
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
