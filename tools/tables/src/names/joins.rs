//! Works out from the pairs of masks that libpfm4 takes how an event's masks can be joined.

use std::collections::{BTreeMap, HashMap};

use papirus::tables::{Config, Join, Row, joined};

/// How each mask joins others. It never allows a pair that libpfm4 refuses or encodes otherwise.
pub fn of_event(names: &[(Vec<String>, Config)]) -> BTreeMap<&str, Join> {
    let (mut alone, mut pairs) = (BTreeMap::new(), HashMap::new());
    for (masks, config) in names {
        match &masks[..] {
            [mask] => _ = alone.insert(mask.as_str(), *config),
            [a, b] => pairs.extend([((a.as_str(), b.as_str()), *config), ((b, a), *config)]),
            _ => {}
        }
    }
    let partners = |mask: &str| {
        alone.keys().filter_map(|other| pairs.get(&(mask, *other))).copied().collect::<Vec<_>>()
    };
    let masks: Vec<&str> =
        alone.keys().copied().filter(|mask| !partners(mask).is_empty()).collect();
    let clash = |a: usize, b: usize| a != b && !pairs.contains_key(&(masks[a], masks[b]));
    let mut joins = vec![Join::default(); masks.len()];

    // Masks that clash, also by way of others, are one group.
    let mut groups: Vec<usize> = (0..masks.len()).collect();
    for a in 0..masks.len() {
        for b in (0..a).filter(|&b| clash(a, b)) {
            let (kept, merged) = (groups[a].min(groups[b]), groups[a].max(groups[b]));
            groups.iter_mut().filter(|group| **group == merged).for_each(|group| *group = kept);
        }
    }
    // The mask with the most clashes is a selector, and so on until the flags have none left.
    loop {
        let flags: Vec<_> = (0..masks.len()).filter(|&mask| !joins[mask].is_selector).collect();
        let clashes = |&a: &usize| (flags.iter().filter(|&&b| clash(a, b)).count(), a);
        match flags.iter().map(clashes).max() {
            Some((1.., worst)) => joins[worst].is_selector = true,
            _ => break,
        }
    }
    // Flags that clash with nothing need no group of their own.
    let mut numbered = Vec::new();
    for (place, join) in joins.iter_mut().enumerate() {
        if (0..masks.len()).any(|other| clash(place, other)) {
            if !numbered.contains(&groups[place]) {
                numbered.push(groups[place]);
            }
            join.group =
                1 + numbered.iter().take_while(|group| **group != groups[place]).count() as u16;
        }
        // A bit that some pair lacks was only a default.
        for pair in partners(masks[place]) {
            (0..4).for_each(|word| join.defaults[word] |= alone[masks[place]][word] & !pair[word]);
        }
    }

    let row =
        |at: usize| Row { config: Some(alone[masks[at]]), join: Some(joins[at]), ..Row::default() };
    let is_right = |(a, b)| {
        joined(&[row(a), row(b)]).is_none_or(|ours| pairs.get(&(masks[a], masks[b])) == Some(&ours))
    };
    let all_are_right = (0..masks.len()).flat_map(|a| (0..a).map(move |b| (a, b))).all(is_right);
    masks.iter().copied().zip(joins.iter().copied()).filter(|_| all_are_right).collect()
}
