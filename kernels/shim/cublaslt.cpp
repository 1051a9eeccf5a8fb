// Stands in for libcublasLt in tests that have no GPU. It computes from the descriptors alone,
// column-major as the real library does, so a wrong layout, transpose or leading dimension gives an
// error or a wrong product.
//
// With LEXSUB_SHIM_EXACT_ALGORITHMS, an algorithm takes only the shape for which it was chosen.
#include <cstdlib>

#include "device.h"

#include "../numbers.cuh"

bool is_device_memory(const void* address, size_t bytes);

namespace {

enum Status { SUCCESS = 0, INVALID_VALUE = 7, NOT_SUPPORTED = 15 };
enum Attribute { TRANSA = 3, TRANSB = 4, EPILOGUE = 7, BIAS_POINTER = 8 };
enum PreferenceAttribute { MAX_WORKSPACE_BYTES = 1, REDUCTION_SCHEME_MASK = 3, ALIGNMENT_C = 7, ALIGNMENT_D = 8 };
constexpr int REAL_F32 = 0, REAL_BF16 = 14, COMPUTE_F32 = 68, EPILOGUE_DEFAULT = 1, EPILOGUE_BIAS = 4;

struct Layout {
    uint64_t rows, columns;
    int64_t stride;
    int type;

    size_t item_bytes() const { return type == REAL_F32 ? sizeof(float) : sizeof(Bf16); }
    bool fits(const void* data) const {
        return is_device_memory(data, ((columns - 1) * stride + rows) * item_bytes());
    }
    float read(const void* data, uint64_t row, uint64_t column) const {
        const uint64_t at = column * stride + row;
        return type == REAL_F32 ? static_cast<const float*>(data)[at] : widen(static_cast<const Bf16*>(data)[at]);
    }
    void write(void* data, uint64_t row, uint64_t column, float value) const {
        const uint64_t at = column * stride + row;
        type == REAL_F32 ? narrow(static_cast<float*>(data)[at], value) : narrow(static_cast<Bf16*>(data)[at], value);
    }
};

struct Product {
    int32_t transpose_a = 0, transpose_b = 0;
    uint32_t epilogue = EPILOGUE_DEFAULT;
    // The bias has the type of the result.
    const void* bias = nullptr;
};

struct Preference {
    uint64_t workspace_bytes = 0;
    uint32_t reduction_schemes = 7, output_alignment = 256;
};

struct Operand {
    const void* data;
    Layout layout;
    bool transposed;

    uint64_t rows() const { return transposed ? layout.columns : layout.rows; }
    uint64_t columns() const { return transposed ? layout.rows : layout.columns; }
    float at(uint64_t row, uint64_t column) const {
        return transposed ? layout.read(data, column, row) : layout.read(data, row, column);
    }
};

struct Heuristic {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int state;
    float waves;
    int reserved[4];
};

template <class T>
Status set(T& field, const void* value, size_t bytes) {
    if (bytes != sizeof field) return INVALID_VALUE;
    std::memcpy(&field, value, bytes);
    return SUCCESS;
}

template <class T>
Status create(T** out, T value) {
    *out = new T(value);
    return SUCCESS;
}

}  // namespace

extern "C" {

Status cublasLtCreate(int** handle) { return create(handle, 0); }
Status cublasLtDestroy(int* handle) { return delete handle, SUCCESS; }
Status cublasLtMatrixLayoutDestroy(void* layout) { return delete static_cast<Layout*>(layout), SUCCESS; }
Status cublasLtMatmulDescDestroy(void* product) { return delete static_cast<Product*>(product), SUCCESS; }
Status cublasLtMatmulPreferenceCreate(void** preference) { return *preference = new Preference(), SUCCESS; }
Status cublasLtMatmulPreferenceDestroy(void* preference) { return delete static_cast<Preference*>(preference), SUCCESS; }

Status cublasLtMatmulPreferenceSetAttribute(Preference* preference, int attribute, const void* value, size_t bytes) {
    switch (attribute) {
        case MAX_WORKSPACE_BYTES: return set(preference->workspace_bytes, value, bytes);
        case REDUCTION_SCHEME_MASK: return set(preference->reduction_schemes, value, bytes);
        case ALIGNMENT_C:
        case ALIGNMENT_D: return set(preference->output_alignment, value, bytes);
        default: return NOT_SUPPORTED;
    }
}

Status cublasLtMatrixLayoutCreate(Layout** layout, int type, uint64_t rows, uint64_t columns, int64_t stride) {
    if (type != REAL_F32 && type != REAL_BF16) return NOT_SUPPORTED;
    if (rows == 0 || columns == 0 || stride < int64_t(rows)) return INVALID_VALUE;
    return create(layout, Layout{rows, columns, stride, type});
}

Status cublasLtMatmulDescCreate(Product** product, int compute_type, int scale_type) {
    return compute_type == COMPUTE_F32 && scale_type == REAL_F32 ? create(product, Product()) : NOT_SUPPORTED;
}

Status cublasLtMatmulDescSetAttribute(Product* product, int attribute, const void* value, size_t bytes) {
    switch (attribute) {
        case TRANSA: return set(product->transpose_a, value, bytes);
        case TRANSB: return set(product->transpose_b, value, bytes);
        case EPILOGUE: return set(product->epilogue, value, bytes);
        case BIAS_POINTER: return set(product->bias, value, bytes);
        default: return NOT_SUPPORTED;
    }
}

Status cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, const Layout* b, void*, void*,
                                      const Preference* preference, int, Heuristic* results, int* found) {
    // The real library might split the sums, and then add their parts in bf16.
    if (preference->reduction_schemes != 0) return NOT_SUPPORTED;
    *results = Heuristic();
    results->algorithm[0] = b->columns;
    *found = 1;
    return SUCCESS;
}

Status cublasLtMatmul(void*, const Product* product, const float* alpha, const void* a_data,
                      const Layout* a_layout, const void* b_data, const Layout* b_layout,
                      const float* beta, const void* c, const Layout* c_layout, void* d,
                      const Layout* d_layout, const uint64_t* algorithm, void* workspace,
                      size_t workspace_bytes, void*) {
    if (getenv("LEXSUB_SHIM_EXACT_ALGORITHMS") && *algorithm != b_layout->columns) return NOT_SUPPORTED;
    const Operand a = {a_data, *a_layout, product->transpose_a != 0};
    const Operand b = {b_data, *b_layout, product->transpose_b != 0};
    const bool biased = product->epilogue == EPILOGUE_BIAS;
    if (!biased && product->epilogue != EPILOGUE_DEFAULT) return NOT_SUPPORTED;
    const bool widens = a_layout->type == REAL_BF16 || d_layout->type == REAL_F32;
    if (a_layout->type != b_layout->type || c_layout->type != d_layout->type || !widens) return NOT_SUPPORTED;
    const bool conforms = a.columns() == b.rows() && a.rows() == d_layout->rows && b.columns() == d_layout->columns;
    const bool in_bounds = a_layout->fits(a_data) && b_layout->fits(b_data) && c_layout->fits(c) &&
                           d_layout->fits(d) && (workspace_bytes == 0 || is_device_memory(workspace, workspace_bytes)) &&
                           (!biased || is_device_memory(product->bias, a.rows() * d_layout->item_bytes()));
    if (!conforms || !in_bounds) return INVALID_VALUE;

    for (uint64_t column = 0; column < b.columns(); ++column) {
        for (uint64_t row = 0; row < a.rows(); ++row) {
            float sum = 0;
            for (uint64_t inner = 0; inner < a.columns(); ++inner) sum += a.at(row, inner) * b.at(inner, column);
            const float kept = *beta == 0 ? 0 : *beta * c_layout->read(c, row, column);
            d_layout->write(d, row, column, *alpha * sum + kept + (biased ? d_layout->read(product->bias, row, 0) : 0));
        }
    }
    return SUCCESS;
}

}  // extern "C"
