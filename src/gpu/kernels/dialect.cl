/* All that differs between CUDA and OpenCL C, and the vocabulary that kernels/formulas.h expects.
 * Products and sums fuse only where the source says fma, so that a value is the same wherever it is inlined. */
#ifdef __CUDACC__
typedef unsigned uint;
#define KERNEL extern "C" __global__ __launch_bounds__(MAX_THREADS, 1)
#define INLINE static __device__ __forceinline__
#define GLOBAL
#define THREAD threadIdx.x
#define BLOCK blockIdx.x
#define BLOCK_SIZE blockDim.x
#define BARRIER() __syncthreads()
#define MATH(function) function##f
#define UNROLL_BY_DEPTH _Pragma("unroll depth")
#else
#pragma OPENCL FP_CONTRACT OFF
#define KERNEL __kernel
#define INLINE static inline __attribute__((always_inline))
#define GLOBAL __global
#define THREAD (uint)get_local_id(0)
#define BLOCK (uint)get_group_id(0)
#define BLOCK_SIZE (uint)get_local_size(0)
#define BARRIER() barrier(CLK_GLOBAL_MEM_FENCE)
#define MATH(function) function
#define UNROLL_BY_DEPTH
#endif

#define UNROLL _Pragma("unroll")

typedef float vf;
INLINE vf vset(float x) { return x; }
INLINE vf vif_less(vf a, vf b, vf yes, vf no) { return a < b ? yes : no; }
INLINE vf vmin(vf a, vf b) { return a < b ? a : b; }
INLINE vf vmax(vf a, vf b) { return a > b ? a : b; }
INLINE vf vabs(vf x) { return MATH(fabs)(x); }
INLINE vf vfma(vf a, vf b, vf c) { return MATH(fma)(a, b, c); }
INLINE vf vrecip(vf x) { return 1 / x; }
INLINE vf vsqrt(vf x) { return MATH(sqrt)(x); }
INLINE vf vexp2(vf x) { return MATH(exp2)(x); }
INLINE vf vexp(vf x) { return vexp2(x * 1.44269504F); }
INLINE vf vlog(vf x) { return MATH(log)(x); }
INLINE uint least(uint a, uint b) { return a < b ? a : b; }
