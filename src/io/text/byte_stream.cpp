#include "text/byte_stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace psgd {
namespace {

class FileStream final : public ByteStream {
 public:
  explicit FileStream(const std::filesystem::path& path)
      : ByteStream(path.string()), file_(gzopen(path.c_str(), "rbe"), gzclose) {
    if (!file_)
      throw input_error("{}: cannot be read ({}); check the path and its permissions", label,
                        std::strerror(errno));
    if (gzdirect(file_.get()) == 1) size_ = std::filesystem::file_size(path);
  }

  std::size_t read(void* out, std::size_t count) override {
    const std::size_t got = gzfread(out, 1, count, file_.get());
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status != Z_OK && (got < count || status != Z_BUF_ERROR)) {
      throw input_error(
          "{}: the file is truncated or damaged after {} bytes of data; copy or download it again",
          label, gztell(file_.get()));
    }
    return got;
  }

  void seek(std::uint64_t offset) override {
    gzseek(file_.get(), static_cast<z_off_t>(offset), SEEK_SET);
  }
  [[nodiscard]] std::optional<std::uint64_t> size() const override { return size_; }

 private:
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
  std::optional<std::uint64_t> size_;
};

class MemoryStream final : public ByteStream {
 public:
  MemoryStream(std::string name, std::shared_ptr<const void> owner, const void* bytes,
               std::size_t count)
      : ByteStream(std::move(name)),
        owner_(std::move(owner)),
        bytes_(static_cast<const char*>(bytes)),
        count_(count) {}

  std::size_t read(void* out, std::size_t count) override {
    count = std::min(count, count_ - position_);
    std::copy_n(bytes_ + position_, count, static_cast<char*>(out));
    position_ += count;
    return count;
  }
  void seek(std::uint64_t offset) override { position_ = std::min(offset, count_); }
  [[nodiscard]] std::optional<std::uint64_t> size() const override { return count_; }

 private:
  std::shared_ptr<const void> owner_;
  const char* bytes_;
  std::size_t count_;
  std::size_t position_ = 0;
};

}  // namespace

std::string ByteStream::read_text(std::size_t count) {
  std::string text(count, '\0');
  text.resize(read(text.data(), count));
  return text;
}

void ByteStream::skip(std::uint64_t count) {
  for (std::size_t got = 1; count > 0 && got > 0; count -= got)
    got = read_text(std::min<std::uint64_t>(count, 1U << 16U)).size();
}

std::unique_ptr<ByteStream> open_stream(const std::filesystem::path& path) {
  return std::make_unique<FileStream>(path);
}

std::unique_ptr<ByteStream> memory_stream(std::string label, std::shared_ptr<const void> owner,
                                          const void* bytes, std::size_t count) {
  return std::make_unique<MemoryStream>(std::move(label), std::move(owner), bytes, count);
}

}  // namespace psgd
