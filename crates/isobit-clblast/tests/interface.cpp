// A program written for CLBlast's C++ interface, with one routine of each form. It exits with 0 if all is right.
#define CL_TARGET_OPENCL_VERSION 120
#undef NDEBUG
#include <clblast.h>
#include <clblast_half.h>

#include <cassert>
#include <cmath>

using namespace clblast;
using Complex = std::complex<float>;

static cl_context context;
static cl_command_queue queue;

template <typename T>
static cl_mem buffer(std::vector<T> values) {
  return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T), values.data(), nullptr);
}

// The first element of `result`, after a call that succeeded.
template <typename T>
static T first(StatusCode status, cl_mem result) {
  assert(status == StatusCode::kSuccess);
  T value;
  clEnqueueReadBuffer(queue, result, CL_TRUE, 0, sizeof value, &value, 0, nullptr, nullptr);
  return value;
}

static void check_halves() {
  for (half h = 0; h < 0x7c00; h++) {
    float value = HalfToFloat(h), step = std::ldexp(1.0f, std::max(h >> 10, 1) - 25);
    assert(value == step * (h < 0x400 ? h : 0x400 + (h & 0x3ff)));
    float midpoint = value + step / 2;
    assert(FloatToHalf(-value) == (h | 0x8000) && FloatToHalf(midpoint) == h + h % 2);
    assert(FloatToHalf(std::nextafter(midpoint, 0.0f)) == h && FloatToHalf(std::nextafter(midpoint, 1e9f)) == h + 1);
  }
  assert(std::isinf(HalfToFloat(FloatToHalf(1e9f))) && std::isnan(HalfToFloat(FloatToHalf(NAN))));
}

int main() {
  check_halves();
  cl_platform_id platform;
  cl_device_id device;
  assert(!clGetPlatformIDs(1, &platform, nullptr) && !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  queue = clCreateCommandQueue(context, device, 0, nullptr);
  const auto rows = Layout::kRowMajor;
  const auto no = Transpose::kNo;

  cl_mem x = buffer<float>({3, 4}), y = buffer<float>({0, 0});
  assert(first<float>(Nrm2<float>(2, y, 0, x, 0, 1, &queue), y) == 5);
  assert(Nrm2<float>(3, y, 0, x, 0, 1, &queue) == StatusCode::kInsufficientMemoryX);
  // T comes from the factors.
  assert(first<float>(Gemm(rows, no, no, 1, 1, 2, 2.0f, x, 0, 2, x, 0, 1, 1.0f, y, 0, 1, &queue), y) == 55);
  const float alphas[] = {-1};
  const size_t offsets[] = {0};
  assert(first<float>(AxpyBatched(1, alphas, x, offsets, 1, y, offsets, 1, 1, &queue), y) == 52);
  size_t size = 1;
  assert(GemmTempBufferSize<double>(rows, no, no, 1, 1, 1, 0, 1, 0, 1, 0, 1, &queue, size) == StatusCode::kSuccess && size == 0);

  cl_mem z = buffer<Complex>({{1, 2}}), c = buffer<Complex>({{0, 0}});
  assert(first<Complex>(Scal(1, Complex(0, 1), z, 0, 1, &queue), z) == Complex(-2, 1));
  assert(first<Complex>(Herk<float>(rows, Triangle::kUpper, no, 1, 1, 2, z, 0, 1, 0, c, 0, 1, &queue), c) == Complex(10));
  auto status = Her2k<Complex, float>(rows, Triangle::kUpper, no, 1, 1, 1, z, 0, 1, z, 0, 1, 2, c, 0, 1, &queue);
  assert(first<Complex>(status, c) == Complex(30));
  assert(Scal<half>(0, FloatToHalf(2), x, 0, 1, &queue) == StatusCode::kInvalidDimension);

  assert(OverrideParameters(device, "Xgemm", Precision::kSingle, {{"KWG", 16}}) == StatusCode::kSuccess);
  assert(ClearCache() == StatusCode::kSuccess);
}
