#include "projection/cone_projector.hpp"
#include "projection/projector.hpp"
#include "support/checks.hpp"

namespace psgd {
namespace {

const std::vector<double> angles{0, 0.5, 0.8, 1.6, 2.4, 3.3, 4.2, 5.5};
const std::vector<std::size_t> all_views{0, 1, 2, 3, 4, 5, 6, 7};

std::vector<View> slices_of(const Vector& x, std::size_t count) {
  std::vector<View> slices;
  const std::size_t size = x.size() / count;
  for (std::size_t k = 0; k < count; ++k) slices.push_back(x[{k * size, (k + 1) * size}]);
  return slices;
}

TEST(StackProjector, GivesEachSliceWhatItGetsAloneWhateverItsCompany) {
  for (const double source : {0.0, 150.0, 30.0}) {
    const Geometry geometry{angles, 45, 20.3, 1.2, 37, 1, source, 1.3 * source};
    const std::size_t values = angles.size() * geometry.detectors;
    on_each_target([&] {
      Projector single(geometry, Precision::f32);
      const Vector x = random_vector(Precision::f32, std::size_t{16} * 37 * 37, 1);
      const std::vector<View> slices = slices_of(x, 16);
      std::vector<double> expected(values);
      single.load(slices[0]);
      for (const std::size_t view : all_views)
        single.project(view, std::span(expected).subspan(view * 45, 45));
      std::vector<double> first;
      for (const std::size_t count : {1, 3, 8, 13, 16}) {
        StackProjector stack(geometry, single.is_narrow(), Precision::f32);
        stack.load(std::span(slices).first(count));
        std::vector<double> all(count * values);
        stack.project(all_views, all);
        std::vector<double> own;
        for (const std::size_t view : all_views)
          std::copy_n(&all[view * count * 45], 45, std::back_inserter(own));
        EXPECT_LT(relative_distance(view_of(own), view_of(expected)), 1e-5);

        stack.clear(count);
        stack.back_project(all_views, all);
        Vector back(Precision::f32, slices[0].size);
        stack.store(std::array{back.view()});
        std::ranges::copy(to_doubles(back), std::back_inserter(own));
        EXPECT_NEAR(dot(back, slices[0]) / squared_norm(view_of(expected)), 1, 1e-5);
        if (first.empty()) first = own;
        EXPECT_EQ(own, first) << count << " slices";
      }
    });
  }
}

TEST(Gram, GivesTheSquareOfTheBackProjection) {
  for (const auto& [source, detector_pixel] :
       {std::pair(0.0, 1.0), {0.0, 0.3}, {200.0, 2.5}, {30.0, 1.0}}) {
    const Geometry geometry{angles, 61, 27.6, detector_pixel, 37, 1, source, 1.3 * source};
    const std::vector<double> w = normals(61, 2);
    on_each_target([&] {
      Projector projector(geometry, Precision::f64);
      for (const std::size_t view : all_views) {
        Vector back(Precision::f64, std::size_t{37} * 37);
        projector.clear();
        projector.back_project(view, w);
        projector.store(back);
        EXPECT_NEAR(projector.gradient_square(view, w) / squared_norm(back), 1, 1e-10);
      }
    });
  }
}

TEST(Stack, StepsAbreastAsItsSlicesWouldAlone) {
  const Scratch scratch;
  scratch.write_array("stack.npy", {11, 21, 21}, normals(std::size_t{11} * 21 * 21, 3));
  for (const char* beam :
       {"", "geometry = 'fan'\nsource_to_origin = 20\nsource_to_detector = 30"}) {
    const Loaded loaded(
        scratch.job(fmt::format("kind = 'tomography'\ntruth = 'stack.npy'\nangles = [0, 45, 200, "
                                "90, 17]\nramp = 3\n{}\n[simulate]\nnoise = 0.01",
                                beam)));
    ASSERT_EQ(loaded.problem.shard->groups().front().abreast, 11);
    on_each_target([&] { expect_fused_like_generic(loaded, {}, {0, 0.9}, 1e-3); });
  }
}

TEST(ConeProjector, HasAnExactAdjointForAnySizeOffsetAndAngle) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Random random(seed, Purpose::sampling);
    auto draw = [&, draws = std::uint64_t{0}](double low, double high) mutable {
      return low + (high - low) * random.uniform(draws++);
    };

    const auto count = [&](double low, double high) {
      return static_cast<std::size_t>(draw(low, high));
    };
    Geometry fan{angles, count(3, 40), 0, std::exp(draw(-1.5, 1.3)), count(3, 36), 1};
    const Cone cone{count(2, 50), draw(-3, 30), count(1, 45)};
    fan.center = fan.detector_middle() + draw(-4, 4);
    // A half-angle of up to 30 degrees.
    fan.source_to_origin =
        std::max(static_cast<double>(fan.size), 50 * fan.detector_pixel / 1.5 / draw(0.05, 0.58));
    fan.source_to_detector = 1.5 * fan.source_to_origin;
    const std::size_t first = count(0, static_cast<double>(cone.rows));
    const Range rows{first,
                     count(static_cast<double>(first + 1), static_cast<double>(cone.rows + 1))};
    for (const Precision precision : {Precision::f32, Precision::f64}) {
      const Vector x = random_vector(precision, cone.height * fan.size * fan.size, seed);
      const std::vector<double> w = normals(angles.size() * rows.size() * fan.detectors, seed);
      on_each_target([&] {
        ConeProjector projector(fan, cone, rows, precision);
        std::vector<double> y(w.size());
        projector.load(x);
        projector.project(all_views, y);
        Vector back(precision, x.size());
        projector.clear();
        projector.back_project(all_views, w);
        projector.add_to(back);
        const double scale = std::sqrt(squared_norm(view_of(y)) * squared_norm(view_of(w)));
        EXPECT_NEAR(dot(view_of(y), view_of(w)), dot(x, back),
                    scale * (precision == Precision::f32 ? 1e-5 : 1e-12))
            << seed;

        // A band sees in its slab all that it sees in the volume.
        ConeProjector whole(fan, cone, {0, cone.rows}, precision);
        std::vector<double> all(cone.rows * fan.detectors);
        whole.load(x);
        whole.project(std::array{std::size_t{0}}, all);
        for (std::size_t k = 0; k < rows.size() * fan.detectors; ++k)
          ASSERT_NEAR(y[k], all[rows.begin * fan.detectors + k], 1e-3) << seed;
      });
    }
  }
}

TEST(Cone, GivesEachOfEightBandsUnderTwoFifthsOfTheVolume) {
  const Geometry fan{angles, 256, 127.5, 1.5, 256, 1, 726, 1089};  // a half-angle of 10 degrees
  for (const std::size_t height : {256, 320}) {
    for (std::size_t first = 0; first < 256; first += 32)
      EXPECT_LE((Cone{256, 127.5, height}.slices_of({first, first + 32}, fan).size()), 0.4 * 256);
  }
}

TEST(Slabs, GiveTheLibraryOneVolume) {
  const Scratch scratch;
  std::vector<double> data;
  for (std::size_t k = 0; k < std::size_t{20} * 40 * 16; ++k) {
    const double t = (static_cast<double>(k % 16) - 7.5) / 6;
    data.push_back(static_cast<double>(1 + k / 16 % 40) * 12 * std::sqrt(std::max(0.0, 1 - t * t)));
  }
  scratch.write_array("y.npy", {20, 40, 16}, data);
  const Job job =
      scratch.job("kind = 'tomography'\ndata = 'y.npy'\nangles = { to = 180 }\nrings = false");
  const Result result = solve_on(3, job);
  ASSERT_TRUE(result.summary.contains("pilot"));
  ASSERT_EQ(result.shape, (Shape{40, 16, 16}));
  const std::vector<double> x = to_doubles(result.x.values);
  for (std::size_t slice = 0; slice < 40; ++slice)
    EXPECT_NEAR(x[slice * 256 + 136] / static_cast<double>(slice + 1), 1, 0.1) << slice;
}

}  // namespace
}  // namespace psgd
