//! Cutting a length into radices.

/// The largest radix that is made of several primes. Its values about fill a processor's registers.
const LARGEST_COMPOSITE: u64 = 16;
/// The largest prime factor that is summed directly. Up to here that is as fast as Bluestein's
/// algorithm, and has half its error.
const LARGEST_PRIME: u64 = 257;
/// The odd factors of the lengths of Bluestein's convolutions, which then lie at most a quarter apart.
const ODD_FACTORS: [u64; 5] = [1, 3, 5, 9, 15];

/// The prime factors of `length` in descending order, unless one is above [`LARGEST_PRIME`].
pub fn primes(mut length: u64) -> Option<Vec<u64>> {
    let mut primes = Vec::new();
    for factor in 2..=LARGEST_PRIME.min(length) {
        while length.is_multiple_of(factor) {
            primes.insert(0, factor);
            length /= factor;
        }
    }
    (length == 1).then_some(primes)
}

/// The radices of the passes, in descending order, unless `length` needs Bluestein's algorithm.
pub fn radices(length: u64) -> Option<Vec<u64>> {
    let (mut radices, small): (Vec<_>, Vec<_>) =
        primes(length)?.into_iter().partition(|&prime| prime > LARGEST_COMPOSITE);
    let mut composites = (0..=small.len()).find_map(|count| dealt(&small, count))?;
    composites.sort_unstable_by(|a, b| b.cmp(a));
    radices.extend(composites);
    Some(radices)
}

/// `count` products, where each prime joins the least so far; unless one grows too large.
fn dealt(primes: &[u64], count: usize) -> Option<Vec<u64>> {
    let mut products = vec![1; count];
    for prime in primes {
        let least = products.iter_mut().min()?;
        *least *= prime;
        if *least > LARGEST_COMPOSITE {
            return None;
        }
    }
    Some(products)
}

/// The length of the cyclic convolution for a transform of this `length`. The chirp is even, so its
/// two ends can share a place.
pub fn convolution(length: u64) -> u64 {
    let least = 2 * length - 2;
    let lengths = ODD_FACTORS.map(|odd| odd * least.div_ceil(odd).next_power_of_two());
    lengths.into_iter().fold(u64::MAX, u64::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn radices_are_few_and_even() {
        assert_eq!(radices(1), Some(vec![]));
        assert_eq!(radices(1000), Some(vec![10, 10, 10]));
        assert_eq!(radices(1024), Some(vec![16, 8, 8]));
        assert_eq!(radices(257 * 17 * 12), Some(vec![257, 17, 12]));
        assert_eq!(radices(2 * 263), None);
        assert_eq!([263, 1009, 65537].map(convolution), [576, 2048, 131072]);
    }
}
