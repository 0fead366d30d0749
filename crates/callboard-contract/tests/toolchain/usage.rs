//! Uses the code that is generated from the project's own contracts. `usage.ts` makes the same checks.

use generated::awkward::{
    Bounded, Conditional, EchoesSubject, Names, Percent, Region, Reply, Shape, Slug, Step, Versioned,
};
use generated::review::{PeerId, ReviewRequestsSubject};

fn main() {
    let subject = ReviewRequestsSubject { peer: "ana".parse().unwrap() };
    assert_eq!(subject.render(), "review.request.ana");
    assert_eq!(ReviewRequestsSubject::parse("review.request.ana"), Ok(subject));
    assert_eq!(ReviewRequestsSubject::EVERYONE, "review.request.*");
    for peer in ["", "a.b", "*", ">", "Ana", "a b", "ana\n", &"a".repeat(33)] {
        assert!(peer.parse::<PeerId>().is_err());
        assert!(ReviewRequestsSubject::parse(&format!("review.request.{peer}")).is_err());
    }

    let echo = EchoesSubject::parse("echo.id_0f.eu.id_0f.end").unwrap();
    assert_eq!((echo.r#type.as_str(), echo.region), ("id_0f", Region::Eu));
    assert_eq!(echo.render(), "echo.id_0f.eu.id_0f.end");
    assert!(EchoesSubject::parse("echo.id_0f.eu.id_1f.end").is_err());
    assert!(EchoesSubject::parse("echo.id_0f.mars.id_0f.end").is_err());

    let json = r#"{"type":"t","self":"s","static":"c","2fa":true,"a-b":1,"a_b":2}"#;
    let names: Names = serde_json::from_str(json).unwrap();
    assert_eq!((names.a_b, names.a_b_2, names.field_2fa), (1, 2, true));
    assert_eq!(serde_json::to_string(&names).unwrap(), json);

    let square = serde_json::from_str(r#"{"kind":"square","size":2}"#);
    assert!(matches!(square, Ok(Shape::Square(_))));
    assert!(matches!(serde_json::from_str(r#"{"ok":false}"#), Ok(Reply::Bad(_))));
    assert!(matches!(serde_json::from_str(r#"{"v":2}"#), Ok(Versioned::New(_))));
    assert!(serde_json::from_str::<Versioned>(r#"{"v":3}"#).is_err());
    assert!(matches!(serde_json::from_str("2"), Ok(Step::Integer2(2))));

    let json = r#"{"k":"a","z":"kept"}"#;
    let conditional: Conditional = serde_json::from_str(json).unwrap();
    assert_eq!(serde_json::to_string(&conditional).unwrap(), json);

    assert!(serde_json::from_str::<Slug>(r#""fine""#).is_ok());
    assert!(serde_json::from_str::<Slug>(r#""Not fine""#).is_err());

    assert!(matches!(serde_json::from_str("100"), Ok(Percent(100))));
    let error = serde_json::from_str::<Percent>("101").unwrap_err();
    assert!(error.to_string().contains("expected 0 to 100"), "{error}");
    for (field, allowed, refused) in [
        ("count", "-1 2", "-2 3"),
        ("huge", "-9223372036854775808 9007199254740993", "9007199254740994"),
        ("small", "1 2147483647", "0"),
        ("share", "null 1e-9 1", "0 1.01"),
        ("heat", "-273.15", "-273.16 1e300"),
        ("percent", "0 100", "-1 101"),
        ("half", "0 50", "-1 51"),
        ("level", "1 2", "0 3"),
        ("code", r#""ab""#, r#""a" "AB""#),
        ("marks", "[] [1,null]", "[0] [1,1,1]"),
        ("point", "[0,7]", "[-1,7] [0,8]"),
        ("either", "0 10", "5"),
        ("unnamed", "0", "-1"),
    ] {
        let reads =
            |value| serde_json::from_str::<Bounded>(&format!(r#"{{"{field}":{value}}}"#)).is_ok();
        assert!(allowed.split(' ').all(reads), "{field}");
        assert!(!refused.split(' ').any(reads), "{field}");
    }
}
