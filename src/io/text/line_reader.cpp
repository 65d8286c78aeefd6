#include "text/line_reader.hpp"

#include <algorithm>

#include "base/converter.hpp"
#include "text/encoding.hpp"

namespace psgd {

LineReader::LineReader(const Source& source) : stream_(open_stream(source.path)) {
  if (!source.reading.encoding.empty())
    stream_ = decoded(std::move(stream_), source.reading.encoding);
  refill();
  if (buffer_.find('\0') != std::string::npos) {
    throw input_error(
        "{}: this is neither UTF-8 text nor an array format that psgd_mpi reads (NumPy, HDF5, "
        "MATLAB, IDX, TIFF, PNG); save it as one of these, or set problem.encoding, as to "
        "\"utf-16\"",
        source.label());
  }
  if (buffer_.starts_with("\xEF\xBB\xBF")) begin_ = 3;
  if (std::ranges::count(buffer_, '\r') > 2 * std::ranges::count(buffer_, '\n') + 1)
    line_end_ = '\r';
}

bool LineReader::refill() {
  constexpr std::size_t longest_line = std::size_t{1} << 28U;
  buffer_.erase(0, begin_);
  buffer_offset_ += std::exchange(begin_, 0);
  const std::size_t kept = buffer_.size();
  if (kept >= longest_line)
    throw error("the next line is longer than 256 MiB; save wide data as an array");
  const std::size_t wanted = std::max<std::size_t>(kept, 1U << 16U);
  buffer_.resize(kept + wanted);
  buffer_.resize(kept + stream_->read(&buffer_[kept], wanted));
  return buffer_.size() > kept;
}

std::optional<std::string_view> LineReader::next() {
  std::size_t end = buffer_.find(line_end_, begin_);
  while (end == std::string::npos && refill()) end = buffer_.find(line_end_);
  if (begin_ == buffer_.size()) return std::nullopt;
  end = std::min(end, buffer_.size());
  std::string_view line(&buffer_[begin_], end - begin_);
  begin_ = std::min(end + 1, buffer_.size());
  ++line_number_;
  while (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

void LineReader::seek(LinePlace place) {
  const std::uint64_t offset = place.offset;
  line_number_ = place.line - 1;
  if (offset >= buffer_offset_ && offset <= buffer_offset_ + buffer_.size()) {
    begin_ = offset - buffer_offset_;
    return;
  }
  stream_->seek(offset);
  buffer_.clear();
  begin_ = 0;
  buffer_offset_ = offset;
}

void LineReader::require_utf8(std::string_view text) const {
  if (is_utf8(text)) return;
  throw error(
      R"(this line is not UTF-8; save the file so, or set problem.encoding, as to "windows-1252")");
}

Error LineReader::error(const std::string& message) const {
  Error located = input_error("{}:{}: {}", stream_->label, line_number_, message);
  located.position = line_number_;
  return located;
}

}  // namespace psgd
