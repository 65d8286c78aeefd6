#include "numerics/convolution.hpp"
#include "support/checks.hpp"

namespace psgd {
namespace {

TEST(Kernels, MatchPlainLoopsAtEveryLength) {
  on_each_target([] {
    for (const Precision precision : {Precision::f32, Precision::f64}) {
      for (std::size_t size = 1; size < 150; size += 7) {
        const Vector a = converted(view_of(normals(size, 1)), precision);
        Vector b = converted(view_of(normals(size, 2)), precision);
        const std::vector<double> left = to_doubles(a);
        std::vector<double> right = to_doubles(b);
        EXPECT_NEAR(dot(a, b), std::inner_product(left.begin(), left.end(), right.begin(), 0.0),
                    1e-12);
        double clipped = 0;
        for (std::size_t k = 0; k < size; ++k) {
          const double moved = right[k] + 0.5 * left[k];
          right[k] = std::clamp(moved, -0.25, 1.0);
          clipped += (moved - right[k]) * (moved - right[k]);
        }
        EXPECT_NEAR(add_scaled_clipped(0.5, a, b, {-0.25, 1}), clipped, 1e-4);
        EXPECT_LT(relative_distance(b, view_of(right)), 1e-6);
      }
    }
  });
}

TEST(Convolution, MatchesItsDefinitionAndItsAdjoint) {
  constexpr std::size_t rows = 7;
  constexpr std::size_t columns = 30;
  constexpr std::size_t channels = 3;
  const std::vector<double> patch = normals((rows + 2) * (columns + 3) * channels, 1);
  const std::vector<double> w = normals(rows * columns * channels, 2);
  for (const Array& kernel : {outer_product(normals(3, 3), normals(4, 4)),
                              Array{{3, 4}, Vector::copy_of(view_of(normals(12, 5)))}}) {
    std::vector<double> expected(w.size());
    for (std::size_t k = 0; k < expected.size(); ++k) {
      for (std::size_t tap = 0; tap < 12; ++tap) {
        const std::size_t pixel = (k / channels / columns + 2 - tap / 4) * (columns + 3) +
                                  k / channels % columns + 3 - tap % 4;
        expected[k] += kernel.values.as<double>()[tap] * patch[pixel * channels + k % channels];
      }
    }
    on_each_target([&] {
      Convolution convolution(kernel, rows, columns, channels, Precision::f64);
      std::vector<double> found(w.size());
      convolution.apply(view_of(patch), view_of(found));
      EXPECT_LT(relative_distance(view_of(found), view_of(expected)), 1e-13);
      EXPECT_NEAR(dot(convolution.apply_adjoint(view_of(w)), view_of(patch)),
                  dot(view_of(expected), view_of(w)), 1e-10);
    });
  }
}

TEST(Sampler, ShufflesEachEpochWithinGroupsWhateverTheBatches) {
  const Sampler sampler({{5}, {40}, {41}}, Random(3, Purpose::sampling));
  const std::vector<std::size_t> all = sampler.draw(Order::shuffle, 0, 82);
  for (std::size_t k = 0; k < all.size(); ++k) {
    EXPECT_EQ(sampler.draw(Order::shuffle, k, 1)[0], all[k]);
    EXPECT_EQ(all[k] < 5, k % 41 < 5);
    EXPECT_EQ(std::count(all.begin(), all.begin() + 41, k % 41), 1);
  }
  EXPECT_FALSE(std::equal(all.begin(), all.begin() + 41, all.begin() + 41));
}

TEST(Sampler, DrawsInProportionToTheNorms) {
  const std::vector<double> weights{0, 1, 2, 30, 7};
  Sampler sampler({Group{weights.size()}}, Random(3, Purpose::sampling));
  sampler.set_weights(weights);
  const std::vector<std::size_t> drawn = sampler.draw(Order::norm, 0, 40000);
  for (std::size_t i = 0; i < weights.size(); ++i)
    EXPECT_NEAR(static_cast<double>(std::ranges::count(drawn, i)), 1000 * weights[i],
                120 * std::sqrt(weights[i]));
  for (std::size_t k = 0; k < 20; ++k) EXPECT_EQ(sampler.draw(Order::norm, k, 1)[0], drawn[k]);
}

// A resumed run must draw what its first launch would have.
TEST(Random, GivesThePublishedAnswerOfPhilox) {
  const std::array<std::uint64_t, 2> expected{0xca00a0459843d731, 0x66c24222c9a845b5};
  EXPECT_EQ(Random(0, Purpose::sampling).bits(0), expected);
}

TEST(Share, DealsEachItemOnce) {
  for (const std::size_t hands : {1, 3, 16}) {
    std::vector<int> dealt(10);
    for (std::size_t hand = 0; hand <= hands; ++hand) {
      const Share share{hand, hands};
      for (std::size_t round = 0; round < share.size(dealt.size()); ++round)
        ++dealt.at(share.item(round));
    }
    EXPECT_EQ(dealt, std::vector<int>(10, 1));
  }
}

}  // namespace
}  // namespace psgd
