//! The kernels' own results show how much arithmetic they did, with no counter involved.

use super::*;

fn lanes(sums: &Sums, precision: Precision) -> Vec<f64> {
    let bytes: Vec<u8> = sums.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect();
    let half = |&bits: &u16| match bits {
        0 => 0.0,
        _ => f64::from(1024 + bits % 1024) * 2f64.powi(i32::from(bits >> 10) - 25),
    };
    match precision {
        Precision::Double => bytes.as_chunks().0.iter().map(|&b| f64::from_le_bytes(b)).collect(),
        Precision::Single => {
            bytes.as_chunks().0.iter().map(|&b| f32::from_le_bytes(b).into()).collect()
        }
        _ => sums.as_flattened().iter().map(half).collect(),
    }
}

#[test]
fn each_loop_adds_to_as_many_lanes_as_it_claims() {
    let runnable: Vec<_> = ARITHMETIC.iter().filter(|kernel| kernel.can_run()).collect();
    assert!(runnable.len() >= 4);
    for kernel in runnable {
        let mut sums = [[0; VECTOR_BYTES / 2]; ACCUMULATORS];
        kernel.add_up(NonZeroU64::new(37).unwrap(), &mut sums);
        let mut touched = lanes(&sums, kernel.precision);
        touched.retain(|&lane| lane != 0.0);
        assert!(touched.iter().all(|&lane| lane == 37.0), "{kernel:?}: {touched:?}");
        let operations = touched.len() as u64 * if kernel.fused { 2 } else { 1 };
        assert_eq!(kernel.operations_per_round(), operations, "{kernel:?}");
    }
}

#[test]
fn each_element_of_the_product_has_one_term_for_each_row() {
    for (order, stride) in [(0, 0), (1, 0), (7, 0), (7, 64)] {
        let mut matrices = Matrices::new(order, stride);
        matrices.multiply();
        let full = matrices.product.iter().filter(|&&sum| sum == 6.0 * order as f64);
        assert_eq!(full.count(), order * order);
    }
}
