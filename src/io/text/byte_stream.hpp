#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace psgd {

/// Bytes from a file, an archive or memory.
class ByteStream {
 public:
  explicit ByteStream(std::string name) : label(std::move(name)) {}
  virtual ~ByteStream() = default;

  /// Fewer than `count` only at the end. Throws if the source is damaged.
  virtual std::size_t read(void* out, std::size_t count) = 0;
  /// Going back in a compressed stream costs as much as reading up to there.
  virtual void seek(std::uint64_t offset) = 0;
  /// Unknown for a compressed stream.
  [[nodiscard]] virtual std::optional<std::uint64_t> size() const = 0;

  /// Up to `count` bytes.
  std::string read_text(std::size_t count);
  /// Reads up to `count` bytes, and drops them.
  void skip(std::uint64_t count);

  const std::string label;
};

/// Decompresses a gzipped file as it reads.
std::unique_ptr<ByteStream> open_stream(const std::filesystem::path& path);

/// `owner` keeps `bytes` alive.
std::unique_ptr<ByteStream> memory_stream(std::string label, std::shared_ptr<const void> owner,
                                          const void* bytes, std::size_t count);

}  // namespace psgd
