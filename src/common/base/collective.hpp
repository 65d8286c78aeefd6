#pragma once

#include <algorithm>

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
  Collective(Share own_share, std::size_t own_rank, bool root)
      : share(own_share), rank(own_rank), is_root(root) {}
  virtual ~Collective() = default;

  const Share share;
  /// For messages. After a loss it no longer follows from the share.
  const std::size_t rank;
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
    std::string all;
    for (const std::string& part : gather_bytes(bytes_of_numbers(std::span(own)))) all += part;
    return numbers_in<T>(all);
  }

  enum class Reduction { sum, max };
  void reduce(std::span<double> values, Reduction how = Reduction::sum);
  double sum(double value);
  double max(double value);

  /// Makes one string of every member's, which come in the order of the ranks.
  using Join = std::function<std::string(std::span<const std::string>)>;

 private:
  friend class Fewer;

  template <class T>
  static std::string bytes_of_numbers(std::span<T> numbers) {
    return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
  }
  template <class T>
  static std::vector<T> numbers_in(std::string_view bytes) {
    std::vector<T> numbers(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(numbers.data()), bytes.size());
    return numbers;
  }

  /// Only one member need join; all get the result.
  virtual std::string exchange(const std::string& own, const Join& join) = 0;
  /// Each member's `own` is a frame, and `join` gets what is in them.
  using JoinBodies = std::function<std::string(const std::vector<std::string_view>&)>;
  std::string exchange_or_throw(const std::string& framed, const JoinBodies& join);

  bool failed_ = false;
};

/// The same members, of which only the first `count` workers get a share.
class Fewer final : public Collective {
 public:
  Fewer(Collective& all, std::size_t count)
      : Collective({std::min(all.share.index, count), count}, all.rank, all.is_root), all_(all) {}

 private:
  std::string exchange(const std::string& own, const Join& join) override {
    std::string joined = all_.exchange(own, join);
    all_.failed_ = joined[0] != 0;
    return joined;
  }

  Collective& all_;
};

/// For a worker that loads something by itself, while its neighbours may do so too.
void run_alone(const std::function<void(Collective&)>& work);

/// Runs `work` once for each of `workers` members of a collective within this process, one at a
/// time.
void run_local_collective(std::size_t workers, const std::function<void(Collective&)>& work);

}  // namespace psgd
