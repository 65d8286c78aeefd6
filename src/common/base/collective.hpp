#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/share.hpp"

namespace psgd {

/// The ranks that load a problem together. Every member must make the same calls in the same
/// order; an error on one member is thrown on all of them at their next call.
class Collective {
 public:
  Collective(Share own_share, bool root) : share(own_share), is_root(root) {}
  virtual ~Collective() = default;

  const Share share;
  /// Whether the server takes its start and its truth from this member.
  const bool is_root;

  /// Runs `work` on every member, and throws on all if it throws on any.
  void together(const std::function<void()>& work);

  /// Every member's bytes, in the order of the ranks.
  std::vector<std::string> gather_bytes(const std::string& own);

  /// The root's bytes.
  std::string broadcast(const std::string& own);

  /// Every member's values, joined in the order of the ranks.
  template <class T>
  std::vector<T> gather(const std::vector<T>& own) {
    std::vector<T> all;
    const std::string bytes(reinterpret_cast<const char*>(own.data()), own.size() * sizeof(T));
    for (const std::string& part : gather_bytes(bytes)) {
      if (part.empty()) continue;
      const std::size_t offset = all.size();
      all.resize(offset + part.size() / sizeof(T));
      std::memcpy(all.data() + offset, part.data(), part.size());
    }
    return all;
  }

  enum class Reduction { sum, max };
  void reduce(std::span<double> values, Reduction how = Reduction::sum);
  double sum(double value);
  double max(double value);

 private:
  virtual std::vector<std::string> exchange(const std::string& own) = 0;
  std::vector<std::string> exchange_or_throw(const std::string& framed);

  bool failed_ = false;
};

/// The same members, of which only the first `count` workers get a share.
class Fewer final : public Collective {
 public:
  Fewer(Collective& all, std::size_t count)
      : Collective({std::min(all.share.index, count), count}, all.is_root), all_(all) {}

 private:
  std::vector<std::string> exchange(const std::string& own) override {
    return all_.gather_bytes(own);
  }

  Collective& all_;
};

/// Runs `work` once for each of `workers` members of a collective within this process, one at a
/// time.
void run_local_collective(std::size_t workers, const std::function<void(Collective&)>& work);

}  // namespace psgd
