#include <numbers>

#include "generators/conv3.hpp"
#include "generators/generator.hpp"
#include "numerics/convolution.hpp"
#include "support/checks.hpp"

namespace psgd {
namespace {

const std::string scan =
    "kind = 'tomography'\ntruth = 'shepp-logan'\nsize = 21\nangles = { to = 180, count = 7 "
    "}\n[simulate]\nnoise = 0.05";

TEST(Prior, GradientsMatchFiniteDifferences) {
  const Scratch scratch;
  scratch.write_array("colour.npy", {18, 23, 3}, normals(std::size_t{18} * 23 * 3, 1));
  for (const std::string& job :
       {scan, std::string("kind = 'deblur'\nimage = 'colour.npy'\npsf = { gaussian = 1 }")}) {
    for (const char* prior :
         {"prior={kind='relu'}", "prior={kind='relu',linearized=true}", "prior={kind='unet'}"}) {
      SCOPED_TRACE(job + prior);
      const Loaded loaded(scratch.job(job, {prior, "prior.channels=4", "method.precision=double"}));
      Vector x = loaded.start;  // off the start, where some pixels lie exactly on the bound
      add_scaled(0.01, random_vector(Precision::f64, x.size(), 9), x);
      expect_adjoint(*loaded.evaluator, x, 1e-9, 1e-4);
    }
  }
}

TEST(Prior, BothConvolutionLibrariesAgree) {
  const Features features{6, 10, 5};
  const auto random = [](std::size_t size, std::uint64_t seed) {
    return random_vector(Precision::f32, size, seed);
  };
  const Vector weights = random(std::size_t{9} * 25, 1);
  const Vector in = random(features.size(), 2);
  std::vector<std::array<Vector, 3>> results;
  for (const auto make : {make_eigen_conv3, make_onednn_conv3}) {
    auto& [out, to_weights, to_in] = results.emplace_back(std::array{in, weights, in});
    const auto convolution = make(features);
    convolution->forward(weights, in, out);
    convolution->backward(weights, in, random(features.size(), 3), to_weights, to_in);
  }
  for (std::size_t k = 0; k < 3; ++k)
    EXPECT_LT(relative_distance(results[1].at(k), results[0].at(k)), 1e-5);
}

/// J Jᵀ at the start, row by row.
std::vector<double> tangent_kernel(Generator& generator, std::size_t size) {
  const Vector start = generator.start();
  Vector image(Precision::f64, size);
  generator.generate(start, image);
  std::vector<Vector> rows(size, Vector(Precision::f64, start.size()));
  for (std::size_t i = 0; i < size; ++i) {
    fill(image, 0);
    image.as<double>()[i] = 1;
    generator.add_pull_back(start, image, rows[i]);
  }
  std::vector<double> kernel(size * size);
  for (std::size_t k = 0; k < kernel.size(); ++k) kernel[k] = dot(rows[k / size], rows[k % size]);
  return kernel;
}

TEST(Prior, TheMeanTangentKernelApproachesSigma) {
  constexpr std::size_t size = 48;
  const Planes line{1, 1, size, Precision::f64};
  const std::vector<double> u = gaussian_taps(1.5, 3);
  const auto overlap = [&](std::size_t shift) {
    return shift < u.size() ? std::inner_product(&u[shift], u.data() + u.size(), u.data(), 0.0) : 0;
  };
  std::vector<double> sigma(size * size);
  for (std::size_t k = 0; k < sigma.size(); ++k) {
    const double inner = overlap(std::max(k / size, k % size) - std::min(k / size, k % size));
    sigma[k] = 0.5 * (1 - std::acos(inner / overlap(0)) / std::numbers::pi) * inner;
  }
  const auto gap = [&](std::size_t starts) {
    std::vector<double> mean(sigma.size());
    for (std::size_t seed = 0; seed < starts; ++seed)
      add_scaled(1 / static_cast<double>(starts),
                 view_of(tangent_kernel(*make_relu(line, {8, 1.5, 1, seed}), size)), view_of(mean));
    return relative_distance(view_of(mean), view_of(sigma));
  };
  EXPECT_LT(gap(400), 0.03);
  EXPECT_LT(gap(400), gap(4) / 4);
  EXPECT_LT(relative_distance(view_of(tangent_kernel(*make_linearized(line, {8, 1.5, 1, 0}), size)),
                              view_of(sigma)),
            1e-6);
}

TEST(Prior, TheNetworkApproachesItsLinearisationAsChannelsGrow) {
  const auto gap = [](std::size_t channels) {
    std::vector<Payload> images;
    for (const char* choice : {"prior.linearized=false", "prior.linearized=true"}) {
      const Result run = solve(Scratch().job(
          scan + "\n[prior]\nkind = 'relu'\ninit_scale = 3\n[method]\nname = 'landweber'\nstep = "
                 "0.3\n[stop]\nepochs = 20\ndiscrepancy = false",
          {choice, "problem.lower=false", fmt::format("prior.channels={}", channels)}));
      images.push_back(run.x);
    }
    return relative_distance(images[0].values, images[1].values);
  };
  EXPECT_LT(gap(64), 0.6 * gap(4));
  EXPECT_LT(gap(1024), 0.6 * gap(64));
}

TEST(Prior, WithoutAStopTheErrorFallsAndThenRises) {
  const Result run = solve(
      Scratch().job("kind = 'tomography'\ntruth = 'shepp-logan'\nsize = 24\nangles = { to = 180, "
                    "count = 30 }\n[simulate]\nnoise = 0.25\n"
                    "[prior]\nkind = 'relu'\nchannels = 8\nsmoothness = 0.8\n[method]\nname = "
                    "'landweber'\n[stop]\nepochs = 1500\ndiscrepancy = false"));
  const std::vector<double> errors = run.history.at("error");
  EXPECT_LT(std::ranges::min(errors), 0.6 * errors.front());
  EXPECT_GT(errors.back(), 1.2 * std::ranges::min(errors));
}

TEST(Prior, NoChannelStartsDead) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto generator = make_relu({1, 1, 3, Precision::f64}, {2, 50, 1e-6, seed});
    EXPECT_GT(squared_norm(view_of(tangent_kernel(*generator, 3))), 0);
  }
}

}  // namespace
}  // namespace psgd
