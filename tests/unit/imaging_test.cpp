#include <complex>
#include <numbers>

#include "numerics/phantom.hpp"
#include "projection/projector.hpp"
#include "support/checks.hpp"

namespace psgd {
namespace {

/// The length of the line from `p` along the unit vector `d` within an ellipse, times its value.
double chord(const Ellipse& ellipse, std::complex<double> p, std::complex<double> d) {
  const auto to_circle = [&](std::complex<double> v) {
    v *= std::polar(1.0, -ellipse.degrees * std::numbers::pi / 180);
    return std::complex(v.real() / ellipse.half_width, v.imag() / ellipse.half_height);
  };
  p = to_circle(p - std::complex(ellipse.x, ellipse.y));
  d = to_circle(d);
  const double along = (p * std::conj(d)).real() / std::norm(d);
  return 2 * ellipse.value *
         std::sqrt(std::max(0.0, along * along - (std::norm(p) - 1) / std::norm(d)));
}

TEST(Projector, MatchesTheClosedFormOfOffCentreEllipses) {
  const std::vector<Ellipse> ellipses{{1, 0.4, 0.2, 0.3, 0.35, 25},
                                      {0.5, 0.15, 0.3, -0.45, 0.1, -10}};
  const std::vector<double> image = rasterise(ellipses, 200, 200);
  // Parallel; a narrow fan; a wide one.
  for (const double source : {0.0, 6.0, 1.8}) {
    const Geometry geometry{{0, 0.5, 0.8, 1.6, 2.4, 3.3, 4.2, 5.5},
                            190,
                            90.25,
                            source > 0 ? 0.02 : 0.011,
                            200,
                            0.01,
                            source,
                            1.5 * source};
    on_each_target([&] {
      Projector projector(geometry, Precision::f32);
      EXPECT_EQ(projector.is_narrow(), source != 1.8);
      projector.load(converted(view_of(image), Precision::f32));
      for (std::size_t view = 0; view < geometry.angles.size(); ++view) {
        const std::complex<double> across = std::polar(1.0, geometry.angles[view]);
        const std::complex<double> ahead = across * std::complex<double>(0, 1);
        std::vector<double> expected(geometry.detectors);
        for (std::size_t k = 0; k < expected.size(); ++k) {
          const std::complex<double> offset =
              (static_cast<double>(k) - geometry.center) * geometry.detector_pixel * across;
          const std::complex<double> ray =
              source > 0 ? geometry.source_to_detector * ahead + offset : ahead;
          for (const Ellipse& ellipse : ellipses)
            expected[k] +=
                chord(ellipse, source > 0 ? -source * ahead : offset, ray / std::abs(ray));
        }
        std::vector<double> found(expected.size());
        projector.project(view, found);
        EXPECT_LT(relative_distance(view_of(found), view_of(expected)), 0.02)
            << "source " << source << ", view " << view;
      }
    });
  }
}

std::vector<std::string> scan_jobs() {
  std::vector<std::string> jobs;
  for (const char* beam : {"", "geometry = 'fan'\nsource_to_origin = 200\nsource_to_detector = 300",
                           "geometry = 'fan'\nsource_to_origin = 45\nsource_to_detector = 50"}) {
    for (const char* sizes :
         {"size = 32\ndetectors = 32", "size = 33\ndetectors = 47\ncenter = 20.3",
          "size = 37\ndetectors = 9", "size = 20\ndetectors = 70\npixel = 2.7",
          "size = 48\ndetectors = 21\npixel = 0.3"}) {
      jobs.push_back(
          fmt::format("kind = 'tomography'\ntruth = 'shepp-logan'\nangles = [0, 45, 200, 90, 17, "
                      "133, -71, 315]\nramp = 3\n{}\n{}\n[simulate]\nnoise = 0.01",
                      beam, sizes));
    }
  }
  return jobs;
}

TEST(Projector, HasAnExactAdjointForOddEvenAndNarrowDetectors) {
  for (const std::string& job : scan_jobs()) {
    for (const std::string precision : {"single", "double"}) {
      SCOPED_TRACE(job);
      const Loaded loaded(Scratch().job(job, {"method.precision=" + precision}));
      on_each_target([&] {
        expect_adjoint(*loaded.evaluator, loaded.start, 1, precision == "single" ? 1e-5 : 1e-12);
      });
    }
  }
}

TEST(Tomography, FusedStepMatchesTheGenericOne) {
  for (const std::string& job : scan_jobs()) {
    SCOPED_TRACE(job);
    const Loaded loaded(Scratch().job(job));
    on_each_target([&] { expect_fused_like_generic(loaded, {}, {0, 0.9}, 1e-3); });
  }
}

TEST(Tomography, SweepMatchesTheGenericOne) {
  const Loaded loaded(Scratch().job(scan_jobs()[1]));
  Vector own(Precision::f32, loaded.start.size());
  Vector generic = own;
  const double square = loaded.evaluator->Evaluator::sweep(loaded.start, generic).weighted_square;
  EXPECT_NEAR(loaded.evaluator->sweep(loaded.start, own).weighted_square, square, 1e-9 * square);
  EXPECT_LT(relative_distance(own, generic), 1e-5);
}

TEST(Deblur, HasAnExactAdjointAtEveryBoundary) {
  const Scratch scratch;
  scratch.write_array("image.npy", {131, 140, 3}, normals(std::size_t{131} * 140 * 3, 1));
  scratch.write_array("psf.npy", {4, 7}, normals(28, 2));
  for (const std::string boundary : {"reflect", "periodic", "zero"}) {
    const Loaded loaded(scratch.job("kind = 'deblur'\nimage = 'image.npy'\npsf = 'psf.npy'",
                                    {"problem.boundary=" + boundary, "method.precision=double"}));
    EXPECT_EQ(loaded.problem.shard->size(), 4);
    expect_adjoint(*loaded.evaluator, loaded.start, 1, 1e-12);
  }
}

}  // namespace
}  // namespace psgd
