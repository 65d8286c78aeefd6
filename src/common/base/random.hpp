#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace psgd {

/// The values are part of the checkpoint format: a resumed run must draw the same numbers.
enum class Purpose : std::uint8_t {
  sampling,
  theta,
  start,
  split,
  deal,
  noise,
  schedule,
  probe,
  prior,
  phantom,
  hold_out
};

/// Random numbers as a function of (seed, purpose, stream, counter), so that resuming needs only
/// the counter.
class Random {
 public:
  Random(std::uint64_t seed, Purpose purpose, std::uint64_t stream = 0)
      : seed_(seed), stream_(stream << 8U | static_cast<std::uint64_t>(purpose)) {}

  /// Philox2x64-10 (Salmon, Moraes, Dror and Shaw, 2011).
  [[nodiscard]] std::array<std::uint64_t, 2> bits(std::uint64_t counter) const {
    constexpr std::uint64_t multiplier = 0xD2B74407B1CE6E93;
    std::array<std::uint64_t, 2> words{counter, stream_};
    for (std::uint64_t round = 0; round < 10; ++round) {
      const std::uint64_t key = seed_ + round * 0x9E3779B97F4A7C15;
      words = {to_index(words[0], multiplier) ^ key ^ words[1], words[0] * multiplier};
    }
    return words;
  }

  /// In the open interval (0, 1).
  static double to_unit(std::uint64_t word) {
    return (static_cast<double>(static_cast<std::int64_t>(word >> 12U)) + 0.5) * 0x1p-52;
  }
  static std::uint64_t to_index(std::uint64_t word, std::uint64_t count) {
    __extension__ using Wide = unsigned __int128;
    return static_cast<std::uint64_t>(static_cast<Wide>(word) * count >> 64U);
  }

  [[nodiscard]] double uniform(std::uint64_t counter) const { return to_unit(bits(counter)[0]); }
  [[nodiscard]] std::uint64_t index(std::uint64_t counter, std::uint64_t count) const {
    return to_index(bits(counter)[0], count);
  }
  [[nodiscard]] double normal(std::uint64_t counter) const {
    const auto words = bits(counter);
    return std::sqrt(-2 * std::log(to_unit(words[0]))) *
           std::cos(2 * std::numbers::pi * to_unit(words[1]));
  }
  [[nodiscard]] std::vector<double> normals(std::size_t count, double deviation) const {
    std::vector<double> values(count);
    for (std::size_t k = 0; k < count; ++k) values[k] = deviation * normal(k);
    return values;
  }

 private:
  std::uint64_t seed_;
  std::uint64_t stream_;
};

/// A shuffle of 0..count-1 that needs no table: a keyed bijection on the next power of two,
/// repeated until it lands in range.
class Permutation {
 public:
  Permutation(std::uint64_t count, const Random& random, std::uint64_t counter) : count_(count) {
    const auto width = std::max<unsigned>(5, std::bit_width(std::max<std::uint64_t>(count, 1) - 1));
    mask_ = ~std::uint64_t{0} >> (64 - width);
    shift_ = (width + 1) / 2;
    for (std::size_t round = 0; round < keys_.size(); ++round) {
      keys_[round] = random.bits(counter * keys_.size() + round);
    }
  }

  std::uint64_t operator()(std::uint64_t index) const {
    do {
      index = mixed(index);
    } while (index >= count_);
    return index;
  }

  /// The images of `first` and of those after it, without a branch that is hard to predict.
  void fill(std::uint64_t first, std::span<std::size_t> out) const {
    std::vector<std::size_t> pending(out.size());
    std::iota(pending.begin(), pending.end(), 0);
    std::iota(out.begin(), out.end(), first);
    for (std::size_t left = out.size(), kept = 0; left > 0; left = std::exchange(kept, 0)) {
      for (const std::size_t k : std::span(pending).first(left)) {
        const std::uint64_t image = mixed(out[k]);
        out[k] = image;
        pending[kept] = k;
        kept += image >= count_ ? 1 : 0;
      }
    }
  }

 private:
  [[nodiscard]] std::uint64_t mixed(std::uint64_t index) const {
    for (const auto& key : keys_) {
      index = (index * (key[0] | 1U) + key[1]) & mask_;
      index ^= index >> shift_;
    }
    return index;
  }

  std::uint64_t count_;
  std::uint64_t mask_;
  unsigned shift_;
  std::array<std::array<std::uint64_t, 2>, 4> keys_{};
};

}  // namespace psgd
