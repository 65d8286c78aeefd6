#include "text/encoding.hpp"

#include <algorithm>

#include "base/converter.hpp"
#include "base/error.hpp"

namespace psgd {
namespace {

class DecodedStream final : public ByteStream {
 public:
  DecodedStream(std::unique_ptr<ByteStream> stream, const std::string& encoding)
      : ByteStream(stream->label),
        stream_(std::move(stream)),
        encoding_(encoding),
        converter_(encoding, "UTF-8") {}

  std::size_t read(void* out, std::size_t count) override {
    while (ready_.size() < count && refill()) {
    }
    count = ready_.copy(static_cast<char*>(out), count);
    ready_.erase(0, count);
    position_ += count;
    return count;
  }

  void seek(std::uint64_t offset) override {
    if (offset < position_) {
      stream_->seek(position_ = 0);
      converter_ = Converter(encoding_, "UTF-8");
      raw_.clear();
      ready_.clear();
    }
    skip(offset - position_);
  }

  [[nodiscard]] std::optional<std::uint64_t> size() const override { return std::nullopt; }

 private:
  bool refill() {
    const std::string more = stream_->read_text(1U << 16U);
    raw_ += more;
    raw_.erase(0, converter_.append(raw_, ready_));
    // What is left over may be the start of one character.
    if (raw_.size() > (more.empty() ? 0 : 8)) {
      throw input_error("{}: after {} bytes of text it is not valid {}; correct problem.encoding",
                        label, position_ + ready_.size(), encoding_);
    }
    return !more.empty();
  }

  std::unique_ptr<ByteStream> stream_;
  std::string encoding_;
  Converter converter_;
  std::string raw_;
  std::string ready_;
  std::uint64_t position_ = 0;
};

}  // namespace

std::unique_ptr<ByteStream> decoded(std::unique_ptr<ByteStream> stream,
                                    const std::string& encoding) {
  return std::make_unique<DecodedStream>(std::move(stream), encoding);
}

}  // namespace psgd
